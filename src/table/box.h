// The part of an entry that does not fit its slot.

#ifndef ONCE_TABLE_BOX_H_
#define ONCE_TABLE_BOX_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/types.h"
#include "table/heap.h"
#include "table/indexed.h"

namespace once::internal {

// One heap block. This header comes first, then the key unless the slot holds it, and then a
// string, a packed collection or an `Indexed`. A narrow box has only the header's first four bytes.
// A packed collection can do with those, since it gets a new box for a new deadline.
class Box {
 public:
  // `far_deadline` is `kNever` if the slot can hold the deadline. The value is a string's or a
  // packed collection's bytes.
  static Box* New(Heap& heap, std::string_view key, std::string_view value, Type type,
                  Millis far_deadline);
  // The collection starts empty.
  static Box* NewIndexed(Heap& heap, std::string_view key, Type type, Millis far_deadline);
  static void Delete(Heap& heap, Box* box);
  // Passes each of its blocks to `Heap::Rescue`, and returns where the box now is.
  static Box* Rescue(Heap& heap, Box* box);

  [[nodiscard]] Type type() const { return static_cast<Type>(type_); }
  [[nodiscard]] std::string_view key() const { return {text(), key_size()}; }
  // Not for an `Indexed`.
  [[nodiscard]] std::string_view value() const { return {text() + key_size(), value_size()}; }
  // Null unless the box has one.
  [[nodiscard]] const Indexed* indexed() const {
    if (!is_indexed_) return nullptr;
    return reinterpret_cast<const Indexed*>(value().end() - sizeof(Indexed));
  }
  Indexed* indexed() { return const_cast<Indexed*>(std::as_const(*this).indexed()); }
  // The heap memory that the box takes.
  [[nodiscard]] std::int64_t bytes() const {
    return static_cast<std::int64_t>(Heap::Footprint(size())) +
           (is_indexed_ ? indexed()->bytes() : 0);
  }

  // The deadline, if it is too far off for the slot. A narrow box cannot take another.
  [[nodiscard]] Millis far_deadline() const { return is_narrow_ ? kNever : far_deadline_; }
  void set_far_deadline(Millis deadline) {
    if (!is_narrow_) far_deadline_ = deadline;
  }

  // A string can grow within its block. Sizes of blocks rise by a constant factor, so a string that
  // keeps growing is copied a constant number of times on average.
  [[nodiscard]] bool CanAppend(std::size_t bytes) const {
    return Heap::Footprint(size() + bytes) == Heap::Footprint(size());
  }
  void Append(std::string_view bytes) {
    value_size_ += bytes.copy(const_cast<char*>(value().end()), bytes.size());
  }
  // A new box, whose string is this one's followed by `bytes`.
  [[nodiscard]] Box* Joined(Heap& heap, std::string_view bytes) const;
  void Unappend(std::size_t bytes) { value_size_ -= bytes; }

  // For a list of boxes that are no longer in the table. Not for a narrow box.
  Box*& next() { return next_; }

 private:
  static constexpr std::size_t kNarrowHeaderBytes = 4;
  static constexpr int kNarrowKeyBits = 13;

  Box() = default;
  static Box* Make(Heap& heap, const Box& header, std::string_view key);
  [[nodiscard]] std::size_t header_size() const {
    return is_narrow_ ? kNarrowHeaderBytes : sizeof(Box);
  }
  [[nodiscard]] std::size_t key_size() const {
    return is_narrow_ ? sizes_ % (1U << kNarrowKeyBits) : sizes_;
  }
  [[nodiscard]] std::size_t value_size() const {
    return is_narrow_ ? sizes_ >> kNarrowKeyBits : value_size_;
  }
  [[nodiscard]] std::size_t size() const { return header_size() + key_size() + value_size(); }
  [[nodiscard]] const char* text() const {
    return reinterpret_cast<const char*>(this) + header_size();
  }

  std::uint32_t sizes_ : 27 = 0;  // The key's, and above it the value's if the box is narrow.
  std::uint32_t type_ : 3 = 0;
  std::uint32_t is_indexed_ : 1 = 0;
  std::uint32_t is_narrow_ : 1 = 0;
  std::uint32_t value_size_ = 0;
  union {
    Millis far_deadline_ = kNever;
    Box* next_;
  };
};

}  // namespace once::internal

#endif  // ONCE_TABLE_BOX_H_
