// The value of a hash entry: fields and their values.

#ifndef ONCE_TABLE_FIELDS_H_
#define ONCE_TABLE_FIELDS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "table/heap.h"

namespace once::internal {

// An array of fields, which gains an index once it has room for more than `kMostOrdered`. All of
// its memory comes from the heap, and the object itself may be moved with `memcpy`.
//
// Each operation takes constant time on average. An array with no index keeps its fields in the
// order of their arrival, as Redis does. A snapshot reads a large hash from the back, over many
// steps, so no field ever moves towards the back: an erasure moves fields only towards the front,
// and undoing one puts each where it was.
class Fields {
 public:
  static constexpr std::size_t kMostOrdered = 128;

  // The name and then the value lie in one heap block, which never changes.
  struct Field {
    [[nodiscard]] std::string_view name() const { return {text, name_size}; }
    [[nodiscard]] std::string_view value() const { return {text + name_size, value_size}; }
    [[nodiscard]] std::size_t block_size() const { return std::max(name_size + value_size, 1U); }

    char* text = nullptr;
    std::uint32_t name_size = 0;
    std::uint32_t value_size = 0;
  };

  // A change, which still owns the memory that it displaced. Pass each to `Keep` or `Undo`.
  struct Edit {
    enum class Kind : std::uint8_t { kAdded, kReplaced, kErased };

    Kind kind = Kind::kAdded;
    std::uint32_t position = 0;
    Field old{};
    bool resized = false;
    std::span<Field> old_array{};
  };

  [[nodiscard]] std::optional<std::string_view> Find(std::string_view name) const;
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Field& operator[](std::size_t position) const { return array_[position]; }
  // The heap memory that the fields take.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  // Gives pairs of a name and a value.
  struct Iterator {
    std::pair<std::string_view, std::string_view> operator*() const {
      return {field->name(), field->value()};
    }
    void operator++() { ++field; }
    friend bool operator==(Iterator, Iterator) = default;

    const Field* field;
  };
  [[nodiscard]] Iterator begin() const { return {array_}; }
  [[nodiscard]] Iterator end() const { return {array_ + size_}; }

  // Throws `std::bad_alloc`, having changed nothing. Nothing else that changes the fields throws.
  Edit Set(Heap& heap, std::string_view name, std::string_view value);
  // The field must be there.
  Edit Erase(Heap& heap, std::string_view name);
  static void Keep(Heap& heap, const Edit& edit);
  // Only for the latest edit that has not been undone.
  void Undo(Heap& heap, const Edit& edit);

  // Frees everything.
  void Destroy(Heap& heap);
  // Passes each block to `Heap::Rescue`.
  void Rescue(Heap& heap);
  // Asserts that `bytes()` and the index agree with the fields.
  void Check() const;

 private:
  [[nodiscard]] bool indexed() const { return capacity_ > kMostOrdered; }
  // `size()` if there is no such field.
  [[nodiscard]] std::uint32_t PositionOf(std::string_view name) const;

  // The index follows the array in its block. It is a table with linear probing and two cells for
  // each place in the array. A cell holds a position plus one, or zero.
  [[nodiscard]] std::span<std::uint32_t> cells() const {
    return {reinterpret_cast<std::uint32_t*>(array_ + capacity_), std::size_t{2} * capacity_};
  }
  // The cell that has this name, or the empty one where it would go.
  [[nodiscard]] std::uint32_t& CellOf(std::string_view name) const;
  void Unindex(std::string_view name);

  void Insert(std::uint32_t position, const Field& field);
  Field Remove(std::uint32_t position);
  Field Replace(std::uint32_t position, const Field& field);
  // Moves to a new array, and leaves the old one as it is, in `edit`.
  void Resize(Heap& heap, std::uint32_t capacity, Edit& edit);
  void SetArray(std::span<Field> array);

  Field* array_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;  // Zero or a power of two.
  std::int64_t bytes_ = 0;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_FIELDS_H_
