// Reading a packed collection. Changing one is in draft.cc.

#include "table/packed.h"

#include <cstring>

#include "table/cells.h"

namespace once::internal {
namespace cells {
namespace {

// Names often share their start and sometimes their end, so the first test takes in both. `Edge` is
// no longer than the name.
template <typename Edge, std::size_t kStride>
Layout::Found Search(const Layout& layout, char tag, std::string_view name) {
  const std::size_t last = name.size() - sizeof(Edge);
  const auto head = Load<Edge>(name.data());
  const auto tail = Load<Edge>(name.data() + last);
  const char* text = layout.texts.data();
  for (const char* at = layout.tags.begin(); at != layout.tags.end(); at += kStride) {
    if (*at == tag && ((Load<Edge>(text) ^ head) | (Load<Edge>(text + last) ^ tail)) == 0 &&
        (last <= sizeof(Edge) || std::memcmp(text, name.data(), last) == 0)) {
      return {static_cast<std::size_t>(at - layout.tags.begin()), text};
    }
    text += SizeOf(at[0]) + (kStride == 2 ? SizeOf(at[kStride - 1]) : 0);
  }
  return {};
}

template <std::size_t kStride>
Layout::Found Search(const Layout& layout, const Cell& name) {
  const std::string_view text = name.text();
  if (text.size() >= 8) return Search<std::uint64_t, kStride>(layout, name.tag(), text);
  if (text.size() >= 4) return Search<std::uint32_t, kStride>(layout, name.tag(), text);
  if (text.size() >= 2) return Search<std::uint16_t, kStride>(layout, name.tag(), text);
  if (text.size() == 1) return Search<std::uint8_t, kStride>(layout, name.tag(), text);
  for (std::size_t cell = 0; cell < layout.tags.size(); cell += kStride) {
    if (layout.tags[cell] == 0) return {cell, layout.TextOf(cell)};
  }
  return {};
}

// Gives `use` the member whose first cell is `cell`, and whose texts start at `text`.
bool WithMember(const Layout& layout, std::size_t cell, const char* text, MemberVisitor use) {
  Digits digits;
  const std::string_view first = ReadText(layout.tags[cell], text, digits);
  if (layout.type == Type::kSet) return use({first, {}});
  if (layout.type == Type::kList) {
    return use({Word(layout.first_position + static_cast<std::int64_t>(cell)).view(), first});
  }
  const char tag = layout.tags[cell + 1];
  text += SizeOf(layout.tags[cell]);
  if (layout.type == Type::kSortedSet) return use({first, Word(ReadScore(tag, text)).view()});
  Digits more_digits;
  return use({first, ReadText(tag, text, more_digits)});
}

}  // namespace

Layout::Found Layout::FindName(const Cell& name) const {
  return stride == 1 ? Search<1>(*this, name) : Search<2>(*this, name);
}

Layout::Bound Layout::FindInteger(std::int64_t number) const {
  if (width == 0) return {0, false};
  std::size_t low = 0;
  for (std::size_t left = size(); left > 1; left -= left / 2) {
    low += IntegerAt(low + left / 2) <= number ? left / 2 : 0;
  }
  const std::int64_t nearest = IntegerAt(low);
  return {low + (nearest < number ? 1 : 0), nearest == number};
}

}  // namespace cells

using cells::Cell;
using cells::Layout;
using cells::WithMember;

std::size_t Packed::size() const { return Layout(*this).size(); }

std::optional<std::string_view> Packed::Find(std::string_view name, Digits& digits) const {
  if (type_ == Type::kSet) return Rank(name) ? std::optional(std::string_view()) : std::nullopt;
  if (name.size() > cells::kLongestText) return std::nullopt;
  const Layout layout(*this);
  const auto [cell, text] = layout.FindName(Cell(name));
  if (text == nullptr) return std::nullopt;
  const char tag = layout.tags[cell + 1];
  const char* const value = text + cells::SizeOf(layout.tags[cell]);
  if (type_ == Type::kHash) return cells::ReadText(tag, value, digits);
  const Word score(cells::ReadScore(tag, value));
  return std::string_view(digits.data(), score.view().copy(digits.data(), sizeof score));
}

[[gnu::flatten]] std::optional<std::size_t> Packed::Rank(std::string_view name) const {
  const Layout layout(*this);
  if (type_ == Type::kList) {
    const auto cell = static_cast<std::size_t>(Member{name, {}}.position() - layout.first_position);
    if (cell >= layout.tags.size() || layout.IsHole(cell)) return std::nullopt;
    return layout.RankOfCell(cell);
  }
  if (layout.width != 0) {
    const std::optional<std::int64_t> number = cells::AsInteger(name);
    if (!number) return std::nullopt;
    const auto [rank, found] = layout.FindInteger(*number);
    return found ? std::optional(rank) : std::nullopt;
  }
  if (name.size() > cells::kLongestText) return std::nullopt;
  const auto [cell, text] = layout.FindName(Cell(name));
  return text != nullptr ? std::optional(cell >> (layout.stride - 1)) : std::nullopt;
}

[[gnu::flatten]] void Packed::Visit(std::size_t first, std::size_t count, End from,
                                    MemberVisitor visit) const {
  const Layout layout(*this);
  const bool forwards = from == End::kFront;
  const std::size_t start = forwards ? first : first + count - 1;
  if (layout.width != 0) {
    Digits digits;
    for (std::size_t done = 0; done < count; ++done) {
      const std::int64_t number = layout.IntegerAt(forwards ? start + done : start - done);
      if (!visit({cells::Spell(number, digits), {}})) return;
    }
    return;
  }
  const auto bytes_at = [&layout](std::size_t cell) {
    return cells::SizeOf(layout.tags[cell]) +
           (layout.stride == 2 ? cells::SizeOf(layout.tags[cell + 1]) : 0);
  };
  std::size_t cell = layout.CellOfRank(start);
  const char* text = layout.TextOf(cell);
  while (layout.IsHole(cell) || (WithMember(layout, cell, text, visit) && --count > 0)) {
    if (forwards) text += bytes_at(cell);
    cell = forwards ? cell + layout.stride : cell - layout.stride;
    if (!forwards) text -= bytes_at(cell);
  }
}

std::int64_t Packed::PositionAt(std::size_t rank) const {
  const Layout layout(*this);
  return layout.first_position + static_cast<std::int64_t>(layout.CellOfRank(rank));
}

[[gnu::flatten]] std::size_t Packed::CountWhile(MemberTest test) const {
  const Layout layout(*this);
  return layout.CountWhile(
      [&](std::size_t cell, const char* text) { return WithMember(layout, cell, text, test); });
}

}  // namespace once::internal
