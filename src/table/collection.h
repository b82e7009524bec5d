// Reading a hash, a set, a sorted set or a list, whichever way it is stored.
//
//   const Collection scores = transaction.Get(key)->collection();
//   const std::size_t first = scores.CountWhile([](const Member& m) { return m.score() < 10; });
//   scores.Visit(first, scores.size() - first, End::kFront, [&](const Member& member) {
//     reply.Bulk(member.name);
//     return true;
//   });

#ifndef ONCE_TABLE_COLLECTION_H_
#define ONCE_TABLE_COLLECTION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "table/indexed.h"
#include "table/member.h"
#include "table/packed.h"

namespace once::internal {

// A view, which is cheap to copy. It is valid until its key is next written or its transaction
// ends.
//
// A member's rank is its place in the collection's order, from 0. A list and a sorted set have
// their own order. A hash or a set has the order that Redis gives it while it is small there: that
// of arrival, or ascending for a set of integers.
class Collection {
 public:
  // An empty one, which can stand for an absent key of any type.
  Collection() = default;
  explicit Collection(const Packed& packed) : packed_(packed) {}
  explicit Collection(const Indexed& indexed) : indexed_(&indexed) {}

  [[nodiscard]] std::size_t size() const {
    return indexed_ != nullptr ? indexed_->size() : packed_.size();
  }

  // These four are not for lists. `Find` may give a view of `digits` or of this object.
  [[nodiscard]] std::optional<std::string_view> Find(std::string_view name, Digits& digits) const {
    return indexed_ != nullptr ? indexed_->Find(name) : packed_.Find(name, digits);
  }
  [[nodiscard]] bool Contains(std::string_view name) const {
    return indexed_ != nullptr ? indexed_->Find(name).has_value() : packed_.Rank(name).has_value();
  }
  // Only for a sorted set.
  [[nodiscard]] std::optional<double> Score(std::string_view name) const {
    Digits digits;
    const std::optional<std::string_view> value = Find(name, digits);
    return value ? std::optional(Load<double>(value->data())) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::size_t> Rank(std::string_view name) const {
    return indexed_ != nullptr ? indexed_->Rank(name) : packed_.Rank(name);
  }

  // Visits the `count` members whose ranks start at `first`, which must all exist, beginning at
  // the end `from` of that range. Finding the range takes O(log N) in a sorted set, and else O(1).
  void Visit(std::size_t first, std::size_t count, End from, MemberVisitor visit) const {
    if (count == 0) return;
    indexed_ != nullptr ? indexed_->Visit(first, count, from, visit)
                        : packed_.Visit(first, count, from, visit);
  }
  void VisitAll(MemberVisitor visit) const { Visit(0, size(), End::kFront, visit); }

  // For a list that has this rank.
  [[nodiscard]] std::int64_t PositionAt(std::size_t rank) const {
    return indexed_ != nullptr ? indexed_->PositionAt(rank) : packed_.PositionAt(rank);
  }

  // For a sorted set or a list: how many members pass `test`, in O(log N). Those that pass must all
  // come before those that do not.
  [[nodiscard]] std::size_t CountWhile(MemberTest test) const {
    return indexed_ != nullptr ? indexed_->CountWhile(test) : packed_.CountWhile(test);
  }

  // Visits `count` members, at least one, and returns the next cursor. A small collection is
  // visited whole and in order. Starting from 0 until 0 comes back visits every member that was
  // there throughout, some perhaps twice. Any number is a safe cursor. Not for lists.
  [[nodiscard]] std::uint64_t Scan(std::uint64_t cursor, std::size_t count,
                                   MemberVisitor visit) const {
    if (!small()) return indexed_->Scan(cursor, count, visit);
    VisitAll([visit](const Member& member) { return visit(member), true; });
    return 0;
  }
  // Whether reading all of it is a short step.
  [[nodiscard]] bool small() const { return indexed_ == nullptr || indexed_->small(); }

 private:
  const Indexed* indexed_ = nullptr;
  Packed packed_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_COLLECTION_H_
