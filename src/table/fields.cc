#include "table/fields.h"

#include <new>

#include "absl/hash/hash.h"

namespace once::internal {
namespace {

using Field = Fields::Field;

std::size_t ArraySize(std::size_t capacity) {
  const std::size_t index_size = capacity > Fields::kMostOrdered ? 2 * sizeof(std::uint32_t) : 0;
  return capacity * (sizeof(Field) + index_size);
}

std::int64_t Footprint(std::size_t size) {
  return size == 0 ? 0 : static_cast<std::int64_t>(Heap::Footprint(size));
}

void Free(Heap& heap, const Field& field) {
  if (field.text != nullptr) heap.Free(field.text, field.block_size());
}

void Free(Heap& heap, std::span<Field> array) {
  if (!array.empty()) heap.Free(array.data(), ArraySize(array.size()));
}

std::size_t HashOf(std::string_view name) { return absl::Hash<std::string_view>()(name); }

}  // namespace

std::uint32_t& Fields::CellOf(std::string_view name) const {
  for (std::size_t at = HashOf(name);; ++at) {
    std::uint32_t& cell = cells()[at & (cells().size() - 1)];
    if (cell == 0 || array_[cell - 1].name() == name) return cell;
  }
}

void Fields::Unindex(std::string_view name) {
  // Later cells of the run move into the hole, unless that would put them before their home.
  const std::size_t mask = cells().size() - 1;
  auto hole = static_cast<std::size_t>(&CellOf(name) - cells().data());
  for (std::size_t at = (hole + 1) & mask; cells()[at] != 0; at = (at + 1) & mask) {
    const std::size_t home = HashOf(array_[cells()[at] - 1].name());
    if (((at - home) & mask) >= ((at - hole) & mask)) {
      cells()[std::exchange(hole, at)] = cells()[at];
    }
  }
  cells()[hole] = 0;
}

std::uint32_t Fields::PositionOf(std::string_view name) const {
  if (indexed()) return std::min(CellOf(name) - 1, size_);
  return static_cast<std::uint32_t>(std::ranges::find(array_, array_ + size_, name, &Field::name) -
                                    array_);
}

std::optional<std::string_view> Fields::Find(std::string_view name) const {
  const std::uint32_t position = PositionOf(name);
  return position == size_ ? std::nullopt : std::optional(array_[position].value());
}

// `Insert` and `Remove` undo each other exactly.
void Fields::Insert(std::uint32_t position, const Field& field) {
  if (!indexed()) {
    std::copy_backward(array_ + position, array_ + size_, array_ + size_ + 1);
  } else if (position != size_) {
    array_[size_] = array_[position];
    CellOf(array_[size_].name()) = size_ + 1;
  }
  array_[position] = field;
  if (indexed()) CellOf(field.name()) = position + 1;
  ++size_;
  bytes_ += Footprint(field.block_size());
}

Field Fields::Remove(std::uint32_t position) {
  const Field field = array_[position];
  --size_;
  bytes_ -= Footprint(field.block_size());
  if (!indexed()) {
    std::copy(array_ + position + 1, array_ + size_ + 1, array_ + position);
    return field;
  }
  Unindex(field.name());
  if (position != size_) {
    CellOf(array_[size_].name()) = position + 1;
    array_[position] = array_[size_];
  }
  return field;
}

Field Fields::Replace(std::uint32_t position, const Field& field) {
  bytes_ += Footprint(field.block_size()) - Footprint(array_[position].block_size());
  return std::exchange(array_[position], field);
}

void Fields::SetArray(std::span<Field> array) {
  bytes_ += Footprint(ArraySize(array.size())) - Footprint(ArraySize(capacity_));
  array_ = array.data();
  capacity_ = static_cast<std::uint32_t>(array.size());
}

void Fields::Resize(Heap& heap, std::uint32_t capacity, Edit& edit) {
  auto* const array = static_cast<Field*>(heap.Allocate(ArraySize(capacity)));
  std::copy_n(array_, size_, array);
  edit.resized = true;
  edit.old_array = {array_, capacity_};
  SetArray({array, capacity});
  if (!indexed()) return;
  std::ranges::fill(cells(), 0);
  for (std::uint32_t at = 0; at < size_; ++at) CellOf(array_[at].name()) = at + 1;
}

Fields::Edit Fields::Set(Heap& heap, std::string_view name, std::string_view value) {
  Field field{.name_size = static_cast<std::uint32_t>(name.size()),
              .value_size = static_cast<std::uint32_t>(value.size())};
  field.text = static_cast<char*>(heap.Allocate(field.block_size()));
  value.copy(field.text + name.copy(field.text, name.size()), value.size());

  Edit edit{.position = PositionOf(name)};
  if (edit.position < size_) {
    edit.kind = Edit::Kind::kReplaced;
    edit.old = Replace(edit.position, field);
    return edit;
  }
  try {
    if (size_ == capacity_) Resize(heap, std::max(2 * capacity_, 2U), edit);
  } catch (const std::bad_alloc&) {
    Free(heap, field);
    throw;
  }
  Insert(size_, field);
  return edit;
}

Fields::Edit Fields::Erase(Heap& heap, std::string_view name) {
  Edit edit{.kind = Edit::Kind::kErased, .position = PositionOf(name)};
  ONCE_ASSERT(edit.position < size_);
  // Shrinking is optional. If it fails for lack of memory, the next erasure tries again.
  WithinMemory([&] {
    if (capacity_ > 4 && size_ - 1 <= capacity_ / 4) Resize(heap, capacity_ / 2, edit);
  });
  edit.old = Remove(edit.position);
  return edit;
}

void Fields::Keep(Heap& heap, const Edit& edit) {
  Free(heap, edit.old);
  Free(heap, edit.old_array);
}

void Fields::Undo(Heap& heap, const Edit& edit) {
  switch (edit.kind) {
    case Edit::Kind::kAdded:
      Free(heap, Remove(edit.position));
      break;
    case Edit::Kind::kReplaced:
      Free(heap, Replace(edit.position, edit.old));
      break;
    case Edit::Kind::kErased:
      Insert(edit.position, edit.old);
      break;
  }
  if (!edit.resized) return;
  Free(heap, std::span(array_, capacity_));
  SetArray(edit.old_array);
}

void Fields::Destroy(Heap& heap) {
  for (const Field& field : std::span(array_, size_)) Free(heap, field);
  Free(heap, std::span(array_, capacity_));
}

void Fields::Rescue(Heap& heap) {
  array_ = static_cast<Field*>(heap.Rescue(array_, ArraySize(capacity_)));
  for (Field& field : std::span(array_, size_)) {
    field.text = static_cast<char*>(heap.Rescue(field.text, field.block_size()));
  }
}

void Fields::Check() const {
  std::int64_t bytes = Footprint(ArraySize(capacity_));
  for (std::uint32_t position = 0; position < size_; ++position) {
    bytes += Footprint(array_[position].block_size());
    ONCE_ASSERT(!indexed() || PositionOf(array_[position].name()) == position);
  }
  ONCE_ASSERT(size_ > 0 && bytes == bytes_);
}

}  // namespace once::internal
