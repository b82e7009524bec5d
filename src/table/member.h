// What a collection is made of. Every type of collection is a map from names to values:
//
//   type         name                     value
//   hash         the field                its value
//   set          the member               empty
//   sorted set   the member               its score, as a `Word`
//   list         a position, as a `Word`  the element
//
// A list's positions rise from front to back, and may have gaps, so no erasure renumbers anything.

#ifndef ONCE_TABLE_MEMBER_H_
#define ONCE_TABLE_MEMBER_H_

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/types.h"

namespace once::internal {

// The eight bytes of a score or of a position.
class Word {
 public:
  explicit Word(double score) : bytes_(std::bit_cast<Bytes>(score)) {}
  explicit Word(std::int64_t position) : bytes_(std::bit_cast<Bytes>(position)) {}

  [[nodiscard]] std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  using Bytes = std::array<char, 8>;
  Bytes bytes_;
};

// Whether the members alone decide the order, so that two of them can bound a range.
constexpr bool IsOrdered(Type type) { return type == Type::kSortedSet || type == Type::kList; }

struct Member {
  [[nodiscard]] double score() const { return Load<double>(value.data()); }
  [[nodiscard]] std::int64_t position() const { return Load<std::int64_t>(name.data()); }

  // The order of a sorted set.
  [[nodiscard]] bool SortsBefore(const Member& other) const {
    return score() != other.score() ? score() < other.score() : name < other.name;
  }
  // Whether a collection of this type can hold it.
  [[nodiscard]] bool Suits(Type type) const {
    constexpr std::int64_t kFarthest = std::int64_t{1} << 61;  // No difference can overflow.
    if (type == Type::kSet) return value.empty();
    if (type == Type::kSortedSet) return value.size() == sizeof(Word) && !std::isnan(score());
    if (type != Type::kList) return true;
    return name.size() == sizeof(Word) && position() > -kFarthest && position() < kFarthest;
  }

  std::string_view name;
  std::string_view value;
};

// The member's views last only for the call, which must not write. A visitor returns whether to go
// on.
using MemberVisitor = absl::FunctionRef<bool(const Member&)>;
using MemberTest = absl::FunctionRef<bool(const Member&)>;

// Of a collection's order. A list's front is its left, and a sorted set's is its lowest score.
enum class End : bool { kFront, kBack };

// Room to spell out a value that is stored as a number.
using Digits = std::array<char, 20>;

}  // namespace once::internal

#endif  // ONCE_TABLE_MEMBER_H_
