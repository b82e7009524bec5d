// What a transaction did, in the form that the journal keeps. docs/durability.md gives the bytes.
//
// An effect states a result, never a step, so replaying it over a later state does no harm.

#ifndef ONCE_STORE_EFFECTS_H_
#define ONCE_STORE_EFFECTS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "store/anchor.h"
#include "table/key.h"
#include "table/types.h"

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

#endif  // ONCE_STORE_EFFECTS_H_
