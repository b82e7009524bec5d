#include "table/fields.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"

namespace once::internal {
namespace {

constexpr std::size_t kLargestUnindexed = 128;

std::int64_t HeapBytes(std::string_view text) {
  constexpr std::size_t kInline = 15;
  constexpr std::size_t kAllocationOverhead = 16;
  return text.size() <= kInline ? 0 : static_cast<std::int64_t>(text.size() + kAllocationOverhead);
}

// An item, the vector's spare room and the index's share.
constexpr std::int64_t kItemBytes = sizeof(Fields::Item) + 16;

// Lets a set of positions be searched by the names at those positions.
struct ByName {
  using is_transparent = void;

  static std::string_view Name(std::string_view name) { return name; }
  [[nodiscard]] std::string_view Name(std::size_t position) const {
    return (*items)[position].first;
  }
  std::size_t operator()(const auto& field) const {
    return absl::Hash<std::string_view>()(Name(field));
  }
  bool operator()(const auto& left, const auto& right) const { return Name(left) == Name(right); }

  const std::vector<Fields::Item>* items;
};

}  // namespace

struct Fields::Index {
  explicit Index(const std::vector<Item>& items)
      : positions(items.size(), ByName{&items}, ByName{&items}) {
    for (std::size_t position = 0; position < items.size(); ++position) positions.insert(position);
  }

  absl::flat_hash_set<std::size_t, ByName, ByName> positions;
};

Fields::Fields() = default;
Fields::~Fields() = default;

std::size_t Fields::PositionOf(std::string_view name) const {
  if (index_ == nullptr) {
    return static_cast<std::size_t>(std::ranges::find(items_, name, &Item::first) - begin());
  }
  const auto found = index_->positions.find(name);
  return found == index_->positions.end() ? size() : *found;
}

const std::string* Fields::Find(std::string_view name) const {
  const std::size_t position = PositionOf(name);
  return position == size() ? nullptr : &items_[position].second;
}

std::optional<std::string> Fields::Set(std::string_view name, std::string_view value) {
  const std::size_t position = PositionOf(name);
  if (position < size()) {
    bytes_ += HeapBytes(value) - HeapBytes(items_[position].second);
    return std::exchange(items_[position].second, std::string(value));
  }
  items_.emplace_back(name, value);
  bytes_ += kItemBytes + HeapBytes(name) + HeapBytes(value);
  if (index_ != nullptr) {
    index_->positions.insert(position);
  } else if (size() > kLargestUnindexed) {
    index_ = std::make_unique<Index>(items_);
  }
  return std::nullopt;
}

std::optional<std::string> Fields::Erase(std::string_view name) {
  const std::size_t position = PositionOf(name);
  if (position == size()) return std::nullopt;
  std::string old = std::move(items_[position].second);
  bytes_ -= kItemBytes + HeapBytes(name) + HeapBytes(old);
  if (index_ == nullptr) {
    items_.erase(begin() + static_cast<std::ptrdiff_t>(position));
    return old;
  }
  index_->positions.erase(position);
  if (const std::size_t last = size() - 1; position != last) {
    index_->positions.erase(last);
    items_[position] = std::move(items_.back());
    index_->positions.insert(position);
  }
  items_.pop_back();
  if (size() < items_.capacity() / 4) {
    items_.shrink_to_fit();
    index_->positions.rehash(0);
  }
  return old;
}

}  // namespace once::internal
