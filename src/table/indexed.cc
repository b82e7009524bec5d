#include "table/indexed.h"

#include <algorithm>
#include <new>
#include <utility>

namespace once::internal {
namespace {

constexpr std::uint32_t kMostCapacity = 1U << 31;

std::size_t ArrayBytes(Type type, std::size_t capacity) {
  if (type == Type::kList) return capacity * sizeof(Item);
  return capacity * (sizeof(Item) + NameIndex::kCellsPerPlace * sizeof(NameIndex::Cell) +
                     (type == Type::kSortedSet ? sizeof(Ranking::Node) : 0));
}

std::int64_t Footprint(std::size_t size) {
  return size == 0 ? 0 : static_cast<std::int64_t>(Heap::Footprint(size));
}

void Free(Heap& heap, const Item& item) {
  if (item.text != nullptr) heap.Free(item.text, item.block_size());
}

void Free(Heap& heap, Type type, const Ring& items) {
  if (items.capacity() != 0) heap.Free(items.data(), ArrayBytes(type, items.capacity()));
}

}  // namespace

NameIndex Indexed::names() const {
  return NameIndex({reinterpret_cast<NameIndex::Cell*>(items_.data() + items_.capacity()),
                    NameIndex::kCellsPerPlace * items_.capacity()});
}

Ranking::Node* Indexed::nodes() const {
  return reinterpret_cast<Ranking::Node*>(reinterpret_cast<char*>(items_.data()) +
                                          ArrayBytes(Type::kSet, items_.capacity()));
}

Indexed::Lookup Indexed::LookUp(std::string_view name) const {
  const std::uint32_t size = items_.size();
  if (size == 0) return {0, false};
  if (type_ != Type::kList) {
    const std::uint32_t place = names().Find(name, items_.data());
    return {std::min(place, size), place != kNowhere};
  }
  const std::int64_t position = Member{name, {}}.position();
  const std::int64_t past_front = position - PositionAt(0);
  if (past_front < 0) return {0, false};
  const std::int64_t before_back = PositionAt(size - 1) - position;
  if (before_back < 0) return {size, false};
  // Neighbours differ by at least one, so a list with no gaps needs no search.
  auto low = static_cast<std::uint32_t>(std::max<std::int64_t>(size - 1 - before_back, 0));
  for (auto high = static_cast<std::uint32_t>(std::min<std::int64_t>(past_front, size - 1));
       low < high;) {
    const std::uint32_t middle = low + (high - low) / 2;
    if (PositionAt(middle) < position) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return {low, items_[low].name() == name};
}

std::uint32_t Indexed::PlaceOf(std::string_view name) const {
  const auto [place, found] = LookUp(name);
  return found ? place : kNowhere;
}

std::uint32_t Indexed::PlaceOfRank(std::size_t rank) const {
  const auto number = static_cast<std::uint32_t>(rank);
  return type_ == Type::kSortedSet ? ranking().PlaceOf(number) : number;
}

std::optional<std::string_view> Indexed::Find(std::string_view name) const {
  const auto [place, found] = LookUp(name);
  return found ? std::optional(items_[place].member().value) : std::nullopt;
}

std::optional<std::size_t> Indexed::Rank(std::string_view name) const {
  const auto [place, found] = LookUp(name);
  if (!found) return std::nullopt;
  return type_ == Type::kSortedSet ? ranking().RankOf(place) : place;
}

void Indexed::Visit(std::size_t first, std::size_t count, End from, MemberVisitor visit) const {
  const bool forwards = from == End::kFront;
  std::uint32_t place = PlaceOfRank(forwards ? first : first + count - 1);
  while (visit(items_[place].member()) && --count > 0) {
    if (type_ == Type::kSortedSet) {
      place = ranking().Next(place, forwards ? End::kBack : End::kFront);
    } else {
      place = forwards ? place + 1 : place - 1;
    }
  }
}

std::size_t Indexed::CountWhile(MemberTest test) const {
  if (type_ == Type::kSortedSet) return ranking().CountWhile(test);
  std::uint32_t low = 0;
  for (std::uint32_t high = items_.size(); low < high;) {
    const std::uint32_t middle = low + (high - low) / 2;
    if (test(items_[middle].member())) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// A cursor is the number of places that are left to visit.
std::uint64_t Indexed::Scan(std::uint64_t cursor, std::size_t count, MemberVisitor visit) const {
  auto left = static_cast<std::uint32_t>(cursor == 0 ? size() : std::min(cursor, size()));
  for (count = std::clamp<std::size_t>(count, 1, left); count > 0; --count) {
    if (!visit(items_[--left].member())) break;
  }
  return left;
}

void Indexed::Move(std::uint32_t from, std::uint32_t to) {
  items_[to] = items_[from];
  names().Move(items_[to].name(), from, to);
  if (type_ == Type::kSortedSet) root_ = ranking().Move(from, to);
}

void Indexed::Insert(std::uint32_t place, const Item& item) {
  bytes_ += Footprint(item.block_size());
  if (type_ == Type::kList) return items_.Insert(place, item);
  const std::uint32_t last = items_.size();
  items_.Insert(last, item);
  if (place != last && keeps_order(size())) {
    std::rotate(items_.data() + place, items_.data() + last, items_.data() + last + 1);
    names().Shift(place, 1);
  } else if (place != last) {
    Move(place, last);
    items_[place] = item;
  }
  const std::uint32_t hash = NameIndex::HashOf(item.name());
  names().Add({place, hash});
  if (type_ == Type::kSortedSet) root_ = ranking().Link(place, hash);
}

Item Indexed::Remove(std::uint32_t place) {
  const Item item = items_[place];
  bytes_ -= Footprint(item.block_size());
  if (type_ == Type::kList) {
    items_.Remove(place);
    return item;
  }
  names().Remove(item.name(), place);
  if (type_ == Type::kSortedSet) root_ = ranking().Unlink(place);
  const std::uint32_t last = items_.size() - 1;
  if (place != last && keeps_order(size())) {
    std::copy(items_.data() + place + 1, items_.data() + last + 1, items_.data() + place);
    names().Shift(place, -1);
  } else if (place != last) {
    Move(last, place);
  }
  items_.Remove(last);
  return item;
}

Item Indexed::Replace(std::uint32_t place, const Item& item) {
  const Item old = std::exchange(items_[place], item);
  bytes_ += Footprint(item.block_size()) - Footprint(old.block_size());
  if (type_ == Type::kSortedSet) {
    root_ = ranking().Unlink(place);
    root_ = ranking().Link(place, nodes()[place].priority);
  }
  return old;
}

std::int64_t Indexed::BytesOfArray(std::size_t capacity) const {
  return Footprint(ArrayBytes(type_, capacity));
}

void Indexed::SetItems(const Ring& items) {
  bytes_ += BytesOfArray(items.capacity()) - BytesOfArray(capacity());
  items_ = items;
}

Indexed::Resizing Indexed::Resize(Heap& heap, std::size_t capacity) {
  if (capacity > kMostCapacity) throw std::bad_alloc();
  Ring items(static_cast<Item*>(heap.Allocate(ArrayBytes(type_, capacity))),
             static_cast<std::uint32_t>(capacity));
  for (std::uint32_t place = 0; place < items_.size(); ++place) items.Insert(place, items_[place]);
  const Indexed old = *this;
  SetItems(items);
  if (type_ != Type::kList) names().CopyFrom(old.names());
  if (type_ == Type::kSortedSet) std::copy_n(old.nodes(), size(), nodes());
  return {type_, old.root_, old.items_};
}

Indexed::Edit Indexed::Set(Heap& heap, const Member& member) {
  const auto [place, found] = LookUp(member.name);
  ONCE_ASSERT(found || size() < capacity());
  Item item{.name_size = static_cast<std::uint32_t>(member.name.size()),
            .value_size = static_cast<std::uint32_t>(member.value.size())};
  item.text = static_cast<char*>(heap.Allocate(item.block_size()));
  member.value.copy(item.text + member.name.copy(item.text, item.name_size), item.value_size);
  if (found) return {Edit::Kind::kReplaced, place, Replace(place, item)};
  Insert(place, item);
  return {Edit::Kind::kAdded, place};
}

Indexed::Edit Indexed::Erase(std::uint32_t place) {
  ONCE_ASSERT(place < size());
  return {Edit::Kind::kErased, place, Remove(place)};
}

void Indexed::Keep(Heap& heap, const Edit& edit) { Free(heap, edit.old); }

void Indexed::Keep(Heap& heap, const Resizing& resizing) {
  Free(heap, resizing.type, resizing.old_items);
}

void Indexed::Undo(Heap& heap, const Edit& edit) {
  switch (edit.kind) {
    case Edit::Kind::kAdded:
      Free(heap, Remove(edit.place));
      break;
    case Edit::Kind::kReplaced:
      Free(heap, Replace(edit.place, edit.old));
      break;
    case Edit::Kind::kErased:
      Insert(edit.place, edit.old);
      break;
  }
}

void Indexed::Undo(Heap& heap, const Resizing& resizing) {
  Free(heap, type_, items_);
  SetItems(resizing.old_items);
  root_ = resizing.old_root;
}

void Indexed::Destroy(Heap& heap) {
  for (std::uint32_t place = 0; place < items_.size(); ++place) Free(heap, items_[place]);
  Free(heap, type_, items_);
}

void Indexed::Rescue(Heap& heap) {
  items_.set_data(
      static_cast<Item*>(heap.Rescue(items_.data(), ArrayBytes(type_, items_.capacity()))));
  for (std::uint32_t place = 0; place < items_.size(); ++place) {
    Item& item = items_[place];
    item.text = static_cast<char*>(heap.Rescue(item.text, item.block_size()));
  }
}

void Indexed::Check() const {
  std::int64_t bytes = BytesOfArray(capacity());
  for (std::uint32_t place = 0; place < items_.size(); ++place) {
    const Member member = items_[place].member();
    bytes += Footprint(items_[place].block_size());
    ONCE_ASSERT(member.Suits(type_) && PlaceOf(member.name) == place);
    if (type_ == Type::kList && place > 0) {
      ONCE_ASSERT(PositionAt(place - 1) < member.position());
    }
  }
  ONCE_ASSERT(size() > 0 && bytes == bytes_);
  if (type_ != Type::kSortedSet) return;
  ONCE_ASSERT(nodes()[root_].size == size());
  std::uint32_t place = PlaceOfRank(0);
  for (std::uint32_t rank = 1; rank < items_.size(); ++rank) {
    const std::uint32_t next = ranking().Next(place, End::kBack);
    ONCE_ASSERT(items_[place].member().SortsBefore(items_[next].member()));
    place = next;
  }
  ONCE_ASSERT(ranking().RankOf(place) == size() - 1);
}

}  // namespace once::internal
