// The table's 32-byte slot, and the bucket of four that a lookup reads at once.

#ifndef ONCE_TABLE_SLOT_H_
#define ONCE_TABLE_SLOT_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "table/box.h"
#include "table/types.h"

namespace once::internal {

// Zeroed memory is an empty slot. `Codec` gives the other fields their meaning.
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
  static constexpr unsigned kBoxedValue = 11;

  // Stands for never, or for a deadline after the year 2108, which the box then holds.
  static constexpr Millis kFar = (Millis{1} << 42) - 1;

  static unsigned Tags(Space space, unsigned key_form, unsigned value_form) {
    return key_form | static_cast<unsigned>(space) << 8 | value_form << 13;
  }
  static Slot Make(std::uint64_t hash, std::uint64_t hi, Space space, unsigned key_form,
                   unsigned value_form, std::uint64_t value, Millis deadline) {
    const auto near = static_cast<std::uint64_t>(std::clamp<Millis>(deadline, 0, kFar));
    return {hash, hi, Tags(space, key_form, value_form) | near << kDeadlineShift, value};
  }

  [[nodiscard]] bool empty() const { return key_form() == kNoKey; }
  [[nodiscard]] unsigned tags() const { return meta & 0x1ffff; }
  [[nodiscard]] unsigned key_form() const { return meta & 0xff; }
  [[nodiscard]] Space space() const { return static_cast<Space>(meta >> 8 & 0x1f); }
  [[nodiscard]] unsigned value_form() const { return meta >> 13 & 0xf; }
  [[nodiscard]] bool boxed() const { return value_form() == kBoxedValue; }
  [[nodiscard]] Box* box() const { return std::bit_cast<Box*>(value); }

  // Never later than `deadline()`, and enough to tell whether the entry is live.
  [[nodiscard]] Millis near_deadline() const { return static_cast<Millis>(meta >> kDeadlineShift); }
  [[nodiscard]] Millis deadline() const {
    if (near_deadline() != kFar) return near_deadline();
    return boxed() ? box()->far_deadline() : kNever;
  }

  // Copies an entry in, keeping the bits that belong to the bucket.
  void Assign(const Slot& entry) {
    *this = {entry.hash, entry.hi, (entry.meta & ~kPassedMask) | (meta & kPassedMask), entry.value};
  }

  static constexpr int kPassedShift = 17;
  static constexpr std::uint64_t kPassedMask = std::uint64_t{0x1f} << kPassedShift;
  static constexpr int kDeadlineShift = 22;

  std::uint64_t hash;
  std::uint64_t hi;
  // From the low bits: key form 8, space 5, value form 4, the bucket's count 5, deadline 42.
  std::uint64_t meta;
  std::uint64_t value;
};

// An entry whose home bucket is full goes to the next one with room, and each bucket counts the
// entries that passed it. A lookup stops at the first bucket that none has passed, so deleting
// leaves no tombstone. A count that overflows sticks until the shard is next resized.
struct alignas(128) Bucket {
  static constexpr std::uint32_t kSlots = 4;

  [[nodiscard]] bool passed() const { return (slots[0].meta & Slot::kPassedMask) != 0; }
  void AddPassed(int change) {
    if ((slots[0].meta & Slot::kPassedMask) == Slot::kPassedMask) return;
    slots[0].meta += static_cast<std::uint64_t>(change) << Slot::kPassedShift;
  }

  // The last slot with this hash, or else the first slot.
  [[nodiscard, gnu::always_inline]] Slot& Likeliest(std::uint64_t hash) {
    // Arithmetic, since compilers turn a choice into branches, and these would mispredict.
    const auto same = [&](unsigned i) { return unsigned{slots[i].hash == hash}; };
    return slots[std::max(same(1), same(2) * 2) | same(3) * 3];
  }

  // Empties one of the slots by writing to all. A store whose address depended on the bucket's
  // contents would hold up every later load, and so the next call's prefetch, until they arrive.
  [[gnu::always_inline]] void Clear(const Slot& slot) {
    const auto clear = [&](Slot& other) __attribute__((always_inline)) {
      other.meta &= Slot::kPassedMask | (std::uint64_t{&other == &slot} - 1);
    };
    clear(slots[0]);
    clear(slots[1]);
    clear(slots[2]);
    clear(slots[3]);
  }

  // The first empty slot, or null.
  [[nodiscard]] Slot* Vacancy() {
    const auto bit = [this](unsigned i) { return (slots[i].empty() ? 1U : 0U) << i; };
    const unsigned empties = bit(0) | bit(1) | bit(2) | bit(3);
    return empties == 0 ? nullptr : &slots[static_cast<unsigned>(std::countr_zero(empties))];
  }

  std::array<Slot, kSlots> slots;
};

static_assert(sizeof(Bucket) == 128);

}  // namespace once::internal

#endif  // ONCE_TABLE_SLOT_H_
