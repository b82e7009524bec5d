// The part of an entry that does not fit its slot, in one allocation.

#ifndef ONCE_TABLE_BOX_H_
#define ONCE_TABLE_BOX_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "table/fields.h"
#include "table/heap.h"
#include "table/types.h"

namespace once::internal {

// The key, unless the slot holds it, and then the value follow the box in memory.
class Box {
 public:
  static Box* New(Heap& heap, std::string_view key, std::string_view value, Type type);
  static void Delete(Heap& heap, Box* box);
  // Moves the box if the heap has condemned its place, and returns where it now is.
  static Box* Rescue(Heap& heap, Box* box);

  [[nodiscard]] std::string_view key() const { return {text(), key_size_}; }
  [[nodiscard]] std::string_view value() const { return {text() + key_size_, value_size_}; }
  // Null unless the entry is a hash.
  [[nodiscard]] Fields* fields() const { return fields_.get(); }
  // An estimate of the heap memory that the box takes.
  [[nodiscard]] std::int64_t bytes() const {
    const auto own = static_cast<std::int64_t>(Heap::Footprint(size()));
    return fields_ == nullptr ? own : own + kFieldsBytes + fields_->bytes();
  }

  // The deadline, if it is too far off for the slot.
  [[nodiscard]] Millis far_deadline() const { return far_deadline_; }
  void set_far_deadline(Millis deadline) { far_deadline_ = deadline; }

 private:
  static constexpr std::int64_t kFieldsBytes = sizeof(Fields) + 16;  // With `malloc`'s header.

  Box() = default;
  [[nodiscard]] std::size_t size() const { return sizeof(Box) + key_size_ + value_size_; }
  [[nodiscard]] const char* text() const { return reinterpret_cast<const char*>(this + 1); }

  std::unique_ptr<Fields> fields_;
  Millis far_deadline_ = kNever;
  std::uint32_t key_size_ = 0;
  std::uint32_t value_size_ = 0;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_BOX_H_
