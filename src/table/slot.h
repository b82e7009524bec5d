// How an entry lies in memory: its 32-byte slot, and the bucket of four slots that a lookup reads
// at once. A `Box` holds whatever does not fit the slot.

#ifndef ONCE_TABLE_SLOT_H_
#define ONCE_TABLE_SLOT_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/types.h"
#include "table/box.h"
#include "table/collection.h"

namespace once::internal {

// All zeros stand for no entry. `Codec` gives the other fields their meaning.
struct Slot {
  // The forms of a key.
  static constexpr unsigned kNoKey = 0;
  static constexpr unsigned kShortKey = 1;  // Plus its size, up to 16.
  static constexpr unsigned kBoxedKey = 18;
  static constexpr unsigned kPrefixedKey = 19;  // Plus the number of its prefix.
  static constexpr unsigned kKeyForms = 256;

  // The forms of a value, after 0 to 8, which are the sizes of one that is held as it is.
  static constexpr unsigned kLargestShortValue = 8;
  static constexpr unsigned kKeysUuid = 9;
  static constexpr unsigned kDecimal = 10;
  static constexpr unsigned kBoxedValue =
      11;  // Plus its type, for a collection that the slot holds.

  // Stands for never, or for a deadline after the year 2108, which the box then holds.
  static constexpr Millis kFar = (Millis{1} << 42) - 1;

  // A slot can tell this many generations of its space apart. See flush.cc.
  static constexpr unsigned kGenerations = 32;

  static unsigned Tags(Space space, unsigned key_form, unsigned value_form) {
    return key_form | static_cast<unsigned>(space) << 8 | value_form << 13;
  }
  static Slot Make(std::uint64_t hash, std::uint64_t hi, Space space, unsigned key_form,
                   unsigned value_form, std::uint64_t value, Millis deadline) {
    const auto near = static_cast<std::uint64_t>(std::clamp<Millis>(deadline, 0, kFar));
    return {hash, hi, Tags(space, key_form, value_form) | near << kDeadlineShift, value};
  }

  // The same entry with another deadline. A box must be told of a far one separately.
  [[nodiscard]] Slot WithDeadline(Millis deadline) const {
    return Make(hash, hi, space(), key_form(), value_form(), value, deadline)
        .InGeneration(generation());
  }
  [[nodiscard]] Slot WithBox(const Box* other) const {
    return {hash, hi, meta, std::bit_cast<std::uint64_t>(other)};
  }
  // For a slot that `Make` gave.
  [[nodiscard]] Slot InGeneration(std::uint64_t number) const {
    return {hash, hi, meta | number % kGenerations << 17, value};
  }

  [[nodiscard]] bool empty() const { return key_form() == kNoKey; }
  [[nodiscard]] unsigned tags() const { return meta & 0x1ffff; }
  [[nodiscard]] unsigned key_form() const { return meta & 0xff; }
  [[nodiscard]] Space space() const { return static_cast<Space>(meta >> 8 & 0x1f); }
  [[nodiscard]] unsigned value_form() const { return meta >> 13 & 0xf; }
  [[nodiscard]] unsigned generation() const { return meta >> 17 & (kGenerations - 1); }
  [[nodiscard]] bool boxed() const { return value_form() == kBoxedValue; }
  [[nodiscard]] Box* box() const { return std::bit_cast<Box*>(value); }

  [[nodiscard]] Type type() const {
    if (boxed()) return box()->type();
    return static_cast<Type>(std::max(value_form(), kBoxedValue) - kBoxedValue);
  }
  // Null unless the entry is an indexed collection.
  [[nodiscard]] Indexed* indexed() const { return boxed() ? box()->indexed() : nullptr; }
  // For any other collection.
  [[nodiscard]] Packed packed() const {
    return boxed() ? Packed(type(), box()->value()) : Packed(type(), value);
  }
  [[nodiscard]] Collection collection() const {
    return indexed() != nullptr ? Collection(*indexed()) : Collection(packed());
  }

  // Never later than `deadline()`, and enough to tell whether the entry is live.
  [[nodiscard]] Millis near_deadline() const { return static_cast<Millis>(meta >> kDeadlineShift); }
  [[nodiscard]] Millis deadline() const {
    if (near_deadline() != kFar) return near_deadline();
    return boxed() ? box()->far_deadline() : kNever;
  }

  static constexpr int kDeadlineShift = 22;

  std::uint64_t hash;
  std::uint64_t hi;
  // From the low bits: key form 8, space 5, value form 4, generation 5, deadline 42.
  std::uint64_t meta;
  std::uint64_t value;
};

// Only its `Summary` says which slots hold entries. The others hold whatever they last did.
struct alignas(128) Bucket {
  static constexpr std::uint32_t kSlots = 4;

  std::array<Slot, kSlots> slots;
};

static_assert(sizeof(Bucket) == 128);

}  // namespace once::internal

#endif  // ONCE_TABLE_SLOT_H_
