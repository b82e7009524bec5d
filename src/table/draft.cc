// Making a changed copy of a packed collection.

#include <algorithm>
#include <cstring>

#include "table/cells.h"
#include "table/packed.h"

namespace once::internal {

using cells::Cell;
using cells::Layout;

// Fills one draft from one original.
class Draft::Writer {
 public:
  Writer(char* buffer, const Packed& original) : start_(buffer), next_(buffer), old_(original) {}

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(next_ - start_); }

  Outcome Set(const Member& member) {
    if (std::max(member.name.size(), member.value.size()) > cells::kLongestText) {
      return Outcome::kDoesNotFit;
    }
    const Outcome outcome = old_.type == Type::kHash        ? SetField(member)
                            : old_.type == Type::kSet       ? AddToSet(member.name)
                            : old_.type == Type::kSortedSet ? SetScore(member)
                                                            : SetElement(member);
    return size() > Packed::kMostBytes ? Outcome::kDoesNotFit : outcome;
  }

  void EraseRanks(std::size_t first, std::size_t count) {
    if (old_.width != 0) {
      Byte(cells::kIntegerSet + old_.width);
      Bytes(old_.texts.substr(0, first * old_.width));
      Bytes(old_.texts.substr((first + count) * old_.width));
    } else if (old_.type != Type::kList) {
      Byte(old_.size() - count);
      Splice(first * old_.stride, (first + count) * old_.stride, {});
    } else if (first == 0) {
      const std::size_t end = old_.CellOfRank(count);
      SpliceList(old_.first_position + static_cast<std::int64_t>(end), 0, end, {});
    } else if (first + count == old_.size()) {
      SpliceList(old_.first_position, old_.CellOfRank(first - 1) + 1, old_.tags.size(), {});
    } else {
      const std::size_t begin = old_.CellOfRank(first);
      const std::size_t end = old_.CellOfRank(first + count);
      SpliceList(old_.first_position, begin, end, {.holes_before = end - begin});
    }
  }

 private:
  // The cells that a change puts in.
  struct Patch {
    std::size_t holes_before = 0;
    const Cell* first = nullptr;
    const Cell* second = nullptr;
    std::size_t holes_after = 0;
  };

  void Byte(std::size_t byte) { *next_++ = static_cast<char>(byte); }
  void Bytes(std::string_view bytes) { next_ += bytes.copy(next_, bytes.size()); }
  void Integer(std::int64_t number, std::size_t width) {
    std::memcpy(next_, &number, sizeof number);
    next_ += width;
  }
  void Holes(std::size_t count) {
    for (; count > 0; --count) Byte(cells::kHole);
  }

  // Writes the tags and the texts, with `patch` in place of the cells from `begin` to `end`.
  void Splice(std::size_t begin, std::size_t end, const Patch& patch) {
    Bytes({old_.tags.begin(), begin});
    Holes(patch.holes_before);
    if (patch.first != nullptr) Byte(patch.first->tag());
    if (patch.second != nullptr) Byte(patch.second->tag());
    Holes(patch.holes_after);
    const char* const cut = old_.TextOf(begin);
    // The last tags and the first texts are neighbours, before and after.
    Bytes({old_.tags.begin() + end, cut});
    if (patch.first != nullptr) Bytes(patch.first->text());
    if (patch.second != nullptr) Bytes(patch.second->text());
    Bytes({cut + cells::SumOf({old_.tags.begin() + begin, end - begin}), old_.texts.end()});
  }

  void SpliceList(std::int64_t first_position, std::size_t begin, std::size_t end,
                  const Patch& patch) {
    const std::size_t holes = patch.holes_before + patch.holes_after;
    const std::size_t count =
        old_.tags.size() - (end - begin) + holes + (patch.first != nullptr ? 1 : 0);
    const std::size_t width = first_position == 0 ? 0 : cells::WidthOf(first_position);
    Byte(count);
    Byte(width);
    Integer(first_position, width);
    const std::string_view tags(next_, count);
    Splice(begin, end, patch);
    if (holes > 0 || (old_.has_holes && tags.find(static_cast<char>(cells::kHole)) != tags.npos)) {
      start_[1] = static_cast<char>(width | cells::kHasHoles);
    }
  }

  Outcome Insert(std::size_t rank, const Patch& patch) {
    if (old_.size() == Packed::kMostMembers) return Outcome::kDoesNotFit;
    Byte(old_.size() + 1);
    Splice(rank * old_.stride, rank * old_.stride, patch);
    return Outcome::kAdded;
  }

  Outcome ReplaceValue(std::size_t name_cell, const Cell& value) {
    Byte(old_.size());
    Splice(name_cell + 1, name_cell + 2, {.first = &value});
    return Outcome::kReplaced;
  }

  Outcome SetField(const Member& member) {
    const Cell name(member.name);
    const Cell value(member.value);
    const Layout::Found found = old_.FindName(name);
    if (found.text != nullptr) return ReplaceValue(found.cell, value);
    return Insert(old_.size(), {.first = &name, .second = &value});
  }

  Outcome SetScore(const Member& member) {
    const Cell name(member.name);
    const Cell score(member.score());
    const Layout::Found found = old_.FindName(name);
    const std::size_t cell = 2 * old_.CountWhile([&](std::size_t at, const char* text) {
      const double other = cells::ReadScore(old_.tags[at + 1], text + cells::SizeOf(old_.tags[at]));
      if (other != member.score()) return other < member.score();
      Digits digits;
      return cells::ReadText(old_.tags[at], text, digits) < member.name;
    });
    if (found.text == nullptr) return Insert(cell / 2, {.first = &name, .second = &score});

    // The members between the old place and the new one move over.
    const char* const old_end = found.text + cells::SumOf(old_.tags.substr(found.cell, 2));
    Byte(old_.size());
    const auto move = [this](std::string_view all, const char* begin, const char* end,
                             const char* to, auto write_member) {
      Bytes({all.begin(), std::min(begin, to)});
      if (to >= end) Bytes({end, to});
      write_member();
      if (to < end) Bytes({to, begin});
      Bytes({std::max(end, to), all.end()});
    };
    const char* const tags = old_.tags.data();
    move(old_.tags, tags + found.cell, tags + found.cell + 2, tags + cell, [&] {
      Byte(name.tag());
      Byte(score.tag());
    });
    move(old_.texts, found.text, old_end, old_.TextOf(cell), [&] {
      Bytes(name.text());
      Bytes(score.text());
    });
    return Outcome::kReplaced;
  }

  Outcome AddToSet(std::string_view text) {
    if (old_.tags.empty()) {
      if (const std::optional<std::int64_t> number = cells::AsInteger(text)) {
        return AddInteger(*number);
      }
    }
    const Cell name(text);
    if (old_.width != 0) return AddAfterIntegers(name);
    if (old_.FindName(name).text != nullptr) return Outcome::kReplaced;
    return Insert(old_.size(), {.first = &name});
  }

  Outcome AddInteger(std::int64_t number) {
    const auto [rank, found] = old_.FindInteger(number);
    if (found) return Outcome::kReplaced;
    const std::size_t count = old_.size();
    if (count == Packed::kMostIntegers) return Outcome::kDoesNotFit;
    const std::size_t width = std::max<std::size_t>(old_.width, cells::WidthOf(number));
    const auto copy = [&](std::size_t begin, std::size_t end) {
      if (width == old_.width)
        return Bytes(old_.texts.substr(begin * width, (end - begin) * width));
      for (; begin < end; ++begin) Integer(old_.IntegerAt(begin), width);
    };
    Byte(cells::kIntegerSet + width);
    copy(0, rank);
    Integer(number, width);
    copy(rank, count);
    return Outcome::kAdded;
  }

  // Turns a set of integers into one with tags.
  Outcome AddAfterIntegers(const Cell& name) {
    const std::size_t count = old_.size();
    if (count >= Packed::kMostMembers) return Outcome::kDoesNotFit;
    Byte(count + 1);
    for (std::size_t rank = 0; rank < count; ++rank) {
      Byte(cells::kInteger | cells::WidthOf(old_.IntegerAt(rank)));
    }
    Byte(name.tag());
    for (std::size_t rank = 0; rank < count; ++rank) {
      Integer(old_.IntegerAt(rank), cells::WidthOf(old_.IntegerAt(rank)));
    }
    Bytes(name.text());
    return Outcome::kAdded;
  }

  Outcome SetElement(const Member& member) {
    const Cell element(member.value);
    const std::int64_t position = member.position();
    const std::size_t count = old_.tags.size();
    const std::int64_t first = count == 0 ? position : old_.first_position;
    const auto distance = static_cast<std::size_t>(std::abs(position - first));
    if (position < first) {
      if (count + distance > Packed::kMostListCells) return Outcome::kDoesNotFit;
      SpliceList(position, 0, 0, {.first = &element, .holes_after = distance - 1});
      return Outcome::kAdded;
    }
    if (distance >= count) {
      if (distance >= Packed::kMostListCells) return Outcome::kDoesNotFit;
      SpliceList(first, count, count, {.holes_before = distance - count, .first = &element});
      return Outcome::kAdded;
    }
    SpliceList(first, distance, distance + 1, {.first = &element});
    return old_.IsHole(distance) ? Outcome::kAdded : Outcome::kReplaced;
  }

  char* const start_;
  char* next_;
  const Layout old_;
};

[[gnu::flatten]] Draft::Outcome Draft::Set(const Packed& original, const Member& member) {
  Writer writer(buffer_.data(), original);
  const Outcome outcome = writer.Set(member);
  size_ = writer.size();
  return outcome;
}

[[gnu::flatten]] void Draft::EraseRanks(const Packed& original, std::size_t first,
                                        std::size_t count) {
  Writer writer(buffer_.data(), original);
  writer.EraseRanks(first, count);
  size_ = writer.size();
}

}  // namespace once::internal
