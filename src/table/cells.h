// The parts of a packed collection, for reading and for drafting one. packed.h gives the layout.

#ifndef ONCE_TABLE_CELLS_H_
#define ONCE_TABLE_CELLS_H_

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "table/packed.h"

namespace once::internal::cells {

// A tag is the size of its text, plus this for an integer.
inline constexpr std::uint8_t kInteger = 0x80;
inline constexpr std::size_t kLongestText = kInteger - 1;
inline constexpr std::uint8_t kHole = kInteger;  // No integer is that short.

inline constexpr std::uint8_t kIntegerSet = 0xf0;  // Plus the width, in a set's first byte.
inline constexpr std::uint8_t kHasHoles = 0x80;    // Added to a list's second byte.

inline std::size_t SizeOf(char tag) { return static_cast<std::uint8_t>(tag) & kLongestText; }

// The bytes that the number needs, from 1 to 8.
inline std::size_t WidthOf(std::int64_t number) {
  return std::bit_width(static_cast<std::uint64_t>(number < 0 ? ~number : number)) / 8 + 1;
}

inline std::int64_t LoadInteger(const char* from, std::size_t width) {
  const std::size_t unused = (64 - 8 * width) % 64;
  return static_cast<std::int64_t>(LoadPadded({from, width}) << unused) >> unused;
}

// The number, if printing it gives `text` back.
inline std::optional<std::int64_t> AsInteger(std::string_view text) {
  if (text.empty() || text.size() > sizeof(Digits) || text[0] > '9') return std::nullopt;
  if (text != "0" && (text.starts_with('0') || text.starts_with("-0"))) return std::nullopt;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

inline std::string_view Spell(std::int64_t number, Digits& digits) {
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

// A cell that is about to be written or looked for.
class Cell {
 public:
  // The text has at most `kLongestText` bytes.
  explicit Cell(std::string_view text) : text_(text.data()), tag_(static_cast<char>(text.size())) {
    if (const std::optional<std::int64_t> number = AsInteger(text)) SetNumber(*number, kInteger);
  }
  // A score is an integer, or else a shorter text that counts thousandths, or else its eight bytes.
  explicit Cell(double score) : number_(std::bit_cast<std::int64_t>(score)), tag_(sizeof score) {
    const auto is = [&](double other) { return std::bit_cast<std::int64_t>(other) == number_; };
    if (std::abs(score) > 0x1p62) return;
    const auto whole = static_cast<std::int64_t>(score);
    if (is(static_cast<double>(whole))) {
      SetNumber(whole, kInteger);
    } else if (std::abs(score) < 0x1p43) {
      const std::int64_t thousandths = std::llround(score * 1000);
      if (is(static_cast<double>(thousandths) / 1000)) SetNumber(thousandths, 0);
    }
  }

  [[nodiscard]] char tag() const { return tag_; }
  [[nodiscard]] std::string_view text() const {
    return {text_ != nullptr ? text_ : reinterpret_cast<const char*>(&number_), SizeOf(tag_)};
  }

 private:
  void SetNumber(std::int64_t number, std::uint8_t flag) {
    text_ = nullptr;
    number_ = number;
    tag_ = static_cast<char>(flag | WidthOf(number));
  }

  const char* text_ = nullptr;
  std::int64_t number_ = 0;
  char tag_;
};

inline std::string_view ReadText(char tag, const char* text, Digits& digits) {
  if ((tag & kInteger) == 0) return {text, SizeOf(tag)};
  return Spell(LoadInteger(text, SizeOf(tag)), digits);
}

inline double ReadScore(char tag, const char* text) {
  if (tag == sizeof(double)) return Load<double>(text);
  const auto number = static_cast<double>(LoadInteger(text, SizeOf(tag)));
  return (tag & kInteger) != 0 ? number : number / 1000;
}

// The total size of the texts of these tags.
inline std::size_t SumOf(std::string_view tags) {
  constexpr std::uint64_t kLanes = 0x0001'0001'0001'0001;
  const auto pairs = [](std::uint64_t eight) {
    return (eight & kLanes * kLongestText) + (eight >> 8 & kLanes * kLongestText);
  };
  std::uint64_t sums = 0;
  for (; tags.size() > 8; tags.remove_prefix(8)) sums += pairs(Load<std::uint64_t>(tags.data()));
  return (sums + pairs(LoadPadded(tags))) * kLanes >> 48;
}

// Where the parts of a packed collection are.
struct Layout {
  explicit Layout(const Packed& packed)
      : type(packed.type()), stride(type == Type::kHash || type == Type::kSortedSet ? 2 : 1) {
    const std::string_view bytes = packed.bytes();
    tags = texts = bytes;
    if (bytes.empty()) return;
    const auto first = static_cast<std::uint8_t>(bytes[0]);
    const char* next = bytes.data() + 1;
    if (type == Type::kList) {
      has_holes = (*next & kHasHoles) != 0;
      first_position = LoadInteger(next + 1, SizeOf(*next));
      next += 1 + SizeOf(*next);
    } else if (first > kIntegerSet) {
      width = first - kIntegerSet;
    }
    tags = {next, width != 0 ? 0 : first * stride};
    texts = {tags.end(), bytes.end()};
  }

  [[nodiscard]] std::size_t size() const {
    if (width != 0) return static_cast<std::uint32_t>(texts.size()) / width;
    return type == Type::kList ? RankOfCell(tags.size()) : tags.size() >> (stride - 1);
  }

  // Where a cell's text starts. The cell may be the one past the last.
  [[nodiscard]] const char* TextOf(std::size_t cell) const {
    if (cell <= tags.size() / 2) return texts.begin() + SumOf({tags.data(), cell});
    return texts.end() - SumOf({tags.data() + cell, tags.end()});
  }

  [[nodiscard]] bool IsHole(std::size_t cell) const {
    return tags[cell] == static_cast<char>(kHole);
  }
  // The first cell of the member with this rank.
  [[nodiscard]] std::size_t CellOfRank(std::size_t rank) const {
    if (!has_holes) return rank * stride;
    std::size_t cell = 0;
    for (; rank > 0 || IsHole(cell); ++cell) rank -= IsHole(cell) ? 0 : 1;
    return cell;
  }
  // For a list.
  [[nodiscard]] std::size_t RankOfCell(std::size_t cell) const {
    if (!has_holes) return cell;
    return cell - std::ranges::count(tags.substr(0, cell), static_cast<char>(kHole));
  }

  // How many members pass `test`, which is given a member's first cell and that cell's text.
  [[nodiscard]] std::size_t CountWhile(auto test) const {
    std::size_t low = 0;
    // The sum of the sizes goes on from the last member that passed.
    std::size_t passed_cell = 0;
    const char* passed_text = texts.data();
    for (std::size_t high = size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      const std::size_t cell = CellOfRank(middle);
      const char* const text = passed_text + SumOf({tags.data() + passed_cell, cell - passed_cell});
      if (test(cell, text)) {
        low = middle + 1;
        passed_cell = cell;
        passed_text = text;
      } else {
        high = middle;
      }
    }
    return low;
  }

  // For a set of integers.
  [[nodiscard]] std::int64_t IntegerAt(std::size_t rank) const {
    return LoadInteger(texts.data() + rank * width, width);
  }
  struct Bound {
    std::size_t rank;  // Of the first integer that is not lower.
    bool found;
  };
  [[nodiscard]] Bound FindInteger(std::int64_t number) const;

  // The first cell of the member with this name, and its text. The text is null if there is none.
  // Not for a list or a set of integers.
  struct Found {
    std::size_t cell = 0;
    const char* text = nullptr;
  };
  [[nodiscard]] Found FindName(const Cell& name) const;

  Type type;
  bool has_holes = false;
  std::uint32_t width = 0;  // Zero unless it is a set of integers.
  std::size_t stride;       // Cells for each member.
  std::int64_t first_position = 0;
  std::string_view tags;
  std::string_view texts;
};

}  // namespace once::internal::cells

#endif  // ONCE_TABLE_CELLS_H_
