// A small collection, as one string of bytes. Only memory holds this form; the journal does not.
//
//   a hash, set or sorted set   members (1 byte), tags, texts
//   a list                      cells (1), size of the first position (1), that position, tags,
//   texts a set of integers           0xf0 + width (1), the integers in rising order
//
// A cell is a name, a value, a score or an element. It has a tag of one byte, which holds the size
// of its text and says whether that is an integer in binary. The tags lie together, so a search
// reads only the texts of the right size, and a cell is found from either end by a sum. A list has
// a cell for each position from its first to its last, and those of erased elements are holes.

#ifndef ONCE_TABLE_PACKED_H_
#define ONCE_TABLE_PACKED_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "table/member.h"

namespace once::internal {

// A view. `Collection` documents the methods.
class Packed {
 public:
  // These take in every set and sorted set that Redis keeps in a determined order.
  static constexpr std::size_t kMostMembers = 128;
  static constexpr std::size_t kMostIntegers = 512;
  static constexpr std::size_t kMostListCells = 255;
  static constexpr std::size_t kMostBytes = 10 << 10;
  // So few bytes lie in a slot's value, whose last byte is then their number.
  static constexpr std::size_t kMostInlineBytes = 7;

  // An empty collection has no bytes.
  explicit Packed(Type type = Type::kSet) : type_(type) {}
  Packed(Type type, std::string_view bytes)
      : data_(bytes.data()), size_(static_cast<std::uint32_t>(bytes.size())), type_(type) {}
  Packed(Type type, std::uint64_t inline_word)
      : word_(inline_word), size_(static_cast<std::uint32_t>(inline_word >> 56)), type_(type) {}

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] std::string_view bytes() const {
    return {data_ != nullptr ? data_ : reinterpret_cast<const char*>(&word_), size_};
  }

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::optional<std::string_view> Find(std::string_view name, Digits& digits) const;
  [[nodiscard]] std::optional<std::size_t> Rank(std::string_view name) const;
  void Visit(std::size_t first, std::size_t count, End from, MemberVisitor visit) const;
  [[nodiscard]] std::int64_t PositionAt(std::size_t rank) const;
  [[nodiscard]] std::size_t CountWhile(MemberTest test) const;

 private:
  const char* data_ = nullptr;
  std::uint64_t word_ = 0;
  std::uint32_t size_ = 0;
  Type type_;
};

// A changed copy of a packed collection. The original never changes, so it is its own undo record.
class Draft {
 public:
  enum class Outcome : std::uint8_t { kAdded, kReplaced, kDoesNotFit };

  Draft() {}  // NOLINT(modernize-use-equals-default): that would let `{}` zero the buffer.

  // A set that has the member gives `kReplaced`, and no copy.
  Outcome Set(const Packed& original, const Member& member);
  // Some member must remain.
  void EraseRanks(const Packed& original, std::size_t first, std::size_t count);

  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), size_}; }

 private:
  class Writer;

  std::size_t size_ = 0;
  std::array<char, Packed::kMostBytes + 1024> buffer_;  // With room for one change too many.
};

}  // namespace once::internal

#endif  // ONCE_TABLE_PACKED_H_
