// A collection that is too large to be packed, or has a long text.

#ifndef ONCE_TABLE_INDEXED_H_
#define ONCE_TABLE_INDEXED_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "table/heap.h"
#include "table/member.h"
#include "table/name_index.h"
#include "table/ranking.h"
#include "table/ring.h"

namespace once::internal {

// One heap block holds an array of items. A `NameIndex` follows it, except in a list, which keeps
// its items in order of position. A sorted set also has a `Ranking` there. The object itself may be
// moved with `memcpy`.
//
// `Scan` reads the array from the back, so outside a list no item ever moves towards the back: an
// erasure moves items only towards the front, and undoing one puts each where it was.
class Indexed {
 public:
  // Each of these two is a change that still owns the memory that it displaced. Pass it to `Keep`
  // or `Undo`. An erasure of a range holds an edit for each member, so an edit is small.
  struct Edit {
    enum class Kind : std::uint8_t { kAdded, kReplaced, kErased };

    Kind kind = Kind::kAdded;
    std::uint32_t place = 0;
    Item old{};
  };
  struct Resizing {
    Type type;
    std::uint32_t old_root;
    Ring old_items;
  };

  explicit Indexed(Type type) : type_(type) {}

  // `Collection` documents these.
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::optional<std::string_view> Find(std::string_view name) const;
  [[nodiscard]] std::optional<std::size_t> Rank(std::string_view name) const;
  void Visit(std::size_t first, std::size_t count, End from, MemberVisitor visit) const;
  [[nodiscard]] std::int64_t PositionAt(std::size_t rank) const {
    return items_[static_cast<std::uint32_t>(rank)].member().position();
  }
  [[nodiscard]] std::size_t CountWhile(MemberTest test) const;
  [[nodiscard]] std::uint64_t Scan(std::uint64_t cursor, std::size_t count,
                                   MemberVisitor visit) const;
  [[nodiscard]] bool small() const {
    constexpr std::int64_t kMostSmallBytes = 128 << 10;
    return keeps_order(size()) && bytes_ <= kMostSmallBytes;
  }

  // The heap memory that it takes.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  // The member's place, or `kNowhere`.
  [[nodiscard]] std::uint32_t PlaceOf(std::string_view name) const;
  [[nodiscard]] std::uint32_t PlaceOfRank(std::size_t rank) const;

  // The array's room, in items. Each of the next two is the capacity that it should now have.
  [[nodiscard]] std::size_t capacity() const { return items_.capacity(); }
  [[nodiscard]] std::size_t CapacityToSet(std::string_view name) const {
    // A list keeps some room, so that its gap seldom has to be opened or closed.
    const bool full = size() >= capacity() - (type_ == Type::kList ? capacity() / 8 : 0);
    return full && PlaceOf(name) == kNowhere ? std::max<std::size_t>(2 * capacity(), 2)
                                             : capacity();
  }
  [[nodiscard]] std::size_t CapacityAfterErasing() const {
    std::size_t enough = capacity();
    while (enough > 4 && size() <= enough / 4) enough /= 2;
    return enough;
  }
  // The heap memory that an array of this capacity takes.
  [[nodiscard]] std::int64_t BytesOfArray(std::size_t capacity) const;

  // The first two may throw `std::bad_alloc`, having changed nothing. The others never throw.
  Resizing Resize(Heap& heap, std::size_t capacity);
  // The array has `CapacityToSet` for the member.
  Edit Set(Heap& heap, const Member& member);
  Edit Erase(std::uint32_t place);
  static void Keep(Heap& heap, const Edit& edit);
  static void Keep(Heap& heap, const Resizing& resizing);
  // Only for the latest change that has not been undone.
  void Undo(Heap& heap, const Edit& edit);
  void Undo(Heap& heap, const Resizing& resizing);

  // Frees everything.
  void Destroy(Heap& heap);
  // Passes each block to `Heap::Rescue`.
  void Rescue(Heap& heap);
  // Asserts that `bytes()`, the index and the order agree with the items.
  void Check() const;

 private:
  // Redis keeps a hash of up to this many fields in order of arrival.
  static constexpr std::size_t kMostOrderedFields = 512;
  [[nodiscard]] bool keeps_order(std::size_t size) const {
    return type_ == Type::kHash && size <= kMostOrderedFields;
  }

  [[nodiscard]] NameIndex names() const;
  [[nodiscard]] Ranking::Node* nodes() const;
  [[nodiscard]] Ranking ranking() const { return {items_.data(), nodes(), root_}; }

  // Where the member is, or else where it would go.
  struct Lookup {
    std::uint32_t place;
    bool found;
  };
  [[nodiscard]] Lookup LookUp(std::string_view name) const;

  // `Insert` and `Remove` undo each other exactly.
  void Insert(std::uint32_t place, const Item& item);
  Item Remove(std::uint32_t place);
  Item Replace(std::uint32_t place, const Item& item);
  // Outside a list, moves an item to a vacant place.
  void Move(std::uint32_t from, std::uint32_t to);
  void SetItems(const Ring& items);

  Ring items_;
  std::int64_t bytes_ = 0;
  std::uint32_t root_ = kNowhere;  // Of a sorted set's `Ranking`.
  Type type_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_INDEXED_H_
