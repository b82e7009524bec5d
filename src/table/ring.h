// The array of an `Indexed` collection.
//
// A list uses it as a ring, so that both ends take O(1). The ring may also have one gap inside,
// which follows the changes there. A run of them in one direction, as LREM or its undo makes, then
// takes O(N) in all. The other types change it only at the back, so their items stay at its start.

#ifndef ONCE_TABLE_RING_H_
#define ONCE_TABLE_RING_H_

#include <cstdint>

#include "table/item.h"

namespace once::internal {

// Does not own its memory.
class Ring {
 public:
  Ring() = default;
  // The capacity is a power of two.
  Ring(Item* items, std::uint32_t capacity) : items_(items), capacity_(capacity) {}

  [[nodiscard]] Item* data() const { return items_; }
  void set_data(Item* moved) { items_ = moved; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::uint32_t capacity() const { return capacity_; }
  Item& operator[](std::uint32_t place) const { return Raw(place + (place >= gap_at_ ? gap_ : 0)); }

  // There must be room.
  void Insert(std::uint32_t place, const Item& item) {
    const bool near_front = place < size_ - place && place < kNear;
    if (near_front || size_ - place <= kNear) {
      if (size_ + gap_ == capacity_) CloseGap();
      if (near_front) {
        --head_;
        ++gap_at_;
      }
      ++size_;
      Slide(near_front ? 0 : size_ - 1, place);
    } else {
      if (gap_ == 0) {
        gap_at_ = size_;
        gap_ = (capacity_ - size_ + 1) / 2;
      }
      MoveGap(place);
      ++gap_at_;
      --gap_;
      ++size_;
    }
    (*this)[place] = item;
  }

  void Remove(std::uint32_t place) {
    const bool near_front = place < size_ - 1 - place && place < kNear;
    if (near_front) {
      Slide(place, 0);
      ++head_;
      --gap_at_;
    } else if (size_ - place <= kNear) {
      Slide(place, size_ - 1);
    } else {
      MoveGap(place);
      ++gap_;
    }
    --size_;
    DropGapAtEnd();
  }

 private:
  // A change this near to an end moves the items in between, and leaves the gap where it is.
  static constexpr std::uint32_t kNear = 16;

  [[nodiscard]] Item& Raw(std::uint32_t offset) const {
    return items_[(head_ + offset) & (capacity_ - 1)];
  }

  // Moves a vacant place from `from` to `to`.
  void Slide(std::uint32_t from, std::uint32_t to) const {
    for (; from < to; ++from) (*this)[from] = (*this)[from + 1];
    for (; from > to; --from) (*this)[from] = (*this)[from - 1];
  }

  void MoveGap(std::uint32_t place) {
    if (gap_ == 0) gap_at_ = place;
    for (; gap_at_ < place; ++gap_at_) Raw(gap_at_) = Raw(gap_at_ + gap_);
    for (; gap_at_ > place; --gap_at_) Raw(gap_at_ - 1 + gap_) = Raw(gap_at_ - 1);
  }

  void CloseGap() {
    MoveGap(gap_at_ < size_ / 2 ? 0 : size_);
    DropGapAtEnd();
  }

  void DropGapAtEnd() {
    if (gap_at_ == 0) head_ += gap_;
    if (gap_at_ == 0 || gap_at_ >= size_) gap_ = 0;
  }

  Item* items_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t head_ = 0;
  std::uint32_t gap_at_ = 0;  // The first place after the gap. Any number, if there is no gap.
  std::uint32_t gap_ = 0;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_RING_H_
