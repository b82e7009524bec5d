// Finds an item of an array by its name.

#ifndef ONCE_TABLE_NAME_INDEX_H_
#define ONCE_TABLE_NAME_INDEX_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "absl/hash/hash.h"
#include "table/item.h"

namespace once::internal {

// A view of a table with linear probing, which has two cells for each place in the array. A cell
// keeps its name's hash, so probing, erasing and resizing read no names.
class NameIndex {
 public:
  struct Cell {
    std::uint32_t place = kNowhere;
    std::uint32_t hash = 0;
  };
  static constexpr std::size_t kCellsPerPlace = 2;

  static std::uint32_t HashOf(std::string_view name) {
    return static_cast<std::uint32_t>(absl::Hash<std::string_view>()(name));
  }

  explicit NameIndex(std::span<Cell> cells) : cells_(cells) {}

  [[nodiscard]] std::uint32_t Find(std::string_view name, const Item* items) const {
    const std::uint32_t hash = HashOf(name);
    return Probe(hash,
                 [&](Cell cell) { return cell.hash == hash && items[cell.place].name() == name; })
        .place;
  }

  void Add(Cell added) const {
    Probe(added.hash, [](Cell) { return false; }) = added;
  }

  void Move(std::string_view name, std::uint32_t from, std::uint32_t to) const {
    CellOf(name, from).place = to;
  }
  // Adds `change` to every place from `first` on.
  void Shift(std::uint32_t first, int change) const {
    for (Cell& cell : cells_)
      cell.place += cell.place >= first && cell.place != kNowhere ? change : 0;
  }

  void Remove(std::string_view name, std::uint32_t place) const {
    // Later cells of the run move into the hole, unless that would put them before their home.
    const std::size_t mask = cells_.size() - 1;
    auto hole = static_cast<std::size_t>(&CellOf(name, place) - cells_.data());
    for (std::size_t at = (hole + 1) & mask; cells_[at].place != kNowhere; at = (at + 1) & mask) {
      if (((at - cells_[at].hash) & mask) >= ((at - hole) & mask)) {
        cells_[std::exchange(hole, at)] = cells_[at];
      }
    }
    cells_[hole] = {};
  }

  void CopyFrom(const NameIndex& other) const {
    std::ranges::fill(cells_, Cell());
    for (const Cell cell : other.cells_) {
      if (cell.place != kNowhere) Add(cell);
    }
  }

 private:
  // The cell that `matches`, or the empty one that ends the run.
  Cell& Probe(std::size_t hash, auto matches) const {
    for (;; ++hash) {
      Cell& cell = cells_[hash & (cells_.size() - 1)];
      if (cell.place == kNowhere || matches(cell)) return cell;
    }
  }
  [[nodiscard]] Cell& CellOf(std::string_view name, std::uint32_t place) const {
    return Probe(HashOf(name), [place](Cell cell) { return cell.place == place; });
  }

  std::span<Cell> cells_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_NAME_INDEX_H_
