// What a transaction did, in the form that the journal keeps. docs/durability.md gives the bytes.
//
// An effect states a result, never a step, so replaying it over a later state does no harm.

#ifndef ONCE_ENGINE_EFFECTS_H_
#define ONCE_ENGINE_EFFECTS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/types.h"
#include "table/key.h"

namespace once::internal {

// These numbers are written to disk.
enum class EffectKind : std::uint8_t {
  kPut,
  kErase,
  kSetDeadline,
  kSetField,
  kEraseField,
  kClear,
  kFence,
  kAnchor,
};

// What a durable store keeps beside its entries, above all what time it was.
struct Anchor {
  // One moment on three clocks: the store's, CLOCK_REALTIME and `Clock::MachineBootNanos`.
  std::int64_t store_nanos = 0;
  std::int64_t wall_nanos = 0;
  std::int64_t boot_nanos = 0;
  Bits boot_id;  // Zero if it is not known.
  Bits owner_secret;
  std::uint64_t highest_fence = 0;
  Millis unconfirmed = 0;  // As `Clock::unconfirmed`.
  // Format 1 stored the boot clock with the offset of the writer's time namespace still in it.
  bool may_have_boot_offset = false;

  // Whether the times are between 1970 and 2116, so that sums of them cannot overflow.
  [[nodiscard]] bool plausible() const {
    return (store_nanos | wall_nanos | boot_nanos) >> 62 == 0 && unconfirmed >= 0 &&
           unconfirmed <= store_nanos / 1'000'000;
  }
};

// Encodes effects.
class Effects {
 public:
  void Put(const Key& key, std::string_view value, Millis deadline);
  void Erase(const Key& key);
  void SetDeadline(const Key& key, Millis deadline);
  // The key is about to become a hash, whatever it was.
  void NewHash(const Key& key) { Erase(key); }
  // Makes the key a hash if it is not one. The deadline is the whole hash's: replay over a later
  // state may empty a hash that never was empty, and the next field must bring it all back.
  void SetField(const Key& key, std::string_view name, std::string_view value, Millis deadline);
  // Erasing a hash's last field erases the key.
  void EraseField(const Key& key, std::string_view name);
  void Clear(Space space);
  // No later fencing number may be this low.
  void Fence(std::uint64_t number);
  void Note(const Anchor& anchor);

  [[nodiscard]] std::string_view bytes() const { return {bytes_.get(), size_}; }
  // Forgets the effects, and the memory of a large transaction.
  void Reset() {
    constexpr std::size_t kKeptBytes = 256 << 10;
    size_ = 0;
    if (capacity_ > kKeptBytes) [[unlikely]] {
      *this = {};
    }
  }

 private:
  class Writer;

  std::unique_ptr<char[]> bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// A decoded effect. Only the members that its kind uses mean anything. The views are of the encoded
// bytes or of `key_text`, so it stays where it was filled.
struct Effect {
  EffectKind kind = EffectKind::kPut;
  Space space{};
  std::string_view key;
  std::string_view name;
  std::string_view value;
  Millis deadline = kNever;
  std::uint64_t fence = 0;
  Anchor anchor;
  std::string key_text;

  [[nodiscard]] bool has_key() const { return kind < EffectKind::kClear; }
};

// Takes one effect from the front of `bytes`. False if what is there is not one.
[[nodiscard]] bool DecodeEffect(std::string_view& bytes, Effect& effect);

}  // namespace once::internal

#endif  // ONCE_ENGINE_EFFECTS_H_
