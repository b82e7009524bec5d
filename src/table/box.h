// The part of an entry that does not fit its slot, in one allocation.

#ifndef ONCE_TABLE_BOX_H_
#define ONCE_TABLE_BOX_H_

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/types.h"
#include "table/fields.h"
#include "table/heap.h"

namespace once::internal {

// The key, unless the slot holds it, and then the value or the `Fields` follow the box in memory.
class Box {
 public:
  static Box* New(Heap& heap, std::string_view key, std::string_view value, Type type);
  static void Delete(Heap& heap, Box* box);
  // Passes each of its blocks to `Heap::Rescue`, and returns where the box now is.
  static Box* Rescue(Heap& heap, Box* box);

  [[nodiscard]] std::string_view key() const { return {text(), key_size_}; }
  [[nodiscard]] std::string_view value() const { return {text() + key_size_, value_size_}; }
  // Null unless the entry is a hash.
  [[nodiscard]] const Fields* fields() const {
    return is_hash_ ? reinterpret_cast<const Fields*>(text() + Padded(key_size_)) : nullptr;
  }
  Fields* fields() { return const_cast<Fields*>(std::as_const(*this).fields()); }
  // The heap memory that the box takes.
  [[nodiscard]] std::int64_t bytes() const {
    return static_cast<std::int64_t>(Heap::Footprint(size())) + (is_hash_ ? fields()->bytes() : 0);
  }

  // The deadline, if it is too far off for the slot.
  [[nodiscard]] Millis far_deadline() const { return far_deadline_; }
  void set_far_deadline(Millis deadline) { far_deadline_ = deadline; }

 private:
  Box() = default;
  static std::size_t Padded(std::size_t size) {
    return (size + alignof(Fields) - 1) / alignof(Fields) * alignof(Fields);
  }
  [[nodiscard]] std::size_t size() const {
    return sizeof(Box) + (is_hash_ ? Padded(key_size_) + sizeof(Fields) : key_size_ + value_size_);
  }
  [[nodiscard]] const char* text() const { return reinterpret_cast<const char*>(this + 1); }

  Millis far_deadline_ = kNever;
  std::uint32_t key_size_ : 31 = 0;
  std::uint32_t is_hash_ : 1 = 0;
  std::uint32_t value_size_ = 0;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_BOX_H_
