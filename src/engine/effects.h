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
#include "table/member.h"

namespace once::internal {

// The numbers below 8 are written to disk.
enum class EffectKind : std::uint8_t {
  kPut,
  kErase,
  kSetDeadline,
  kSetMembers,
  kEraseMembers,
  kClear,
  kFence,
  kAnchor,
  kAppend,
  kEraseRange,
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
  // The key's string has `bytes` at `offset`. Replay adds them to a string of just that size, since
  // any other string is from a later state.
  void Append(const Key& key, std::size_t offset, std::string_view bytes);
  // Makes the key a collection of this type if it is not one. The deadline is the whole
  // collection's: replay over a later state may empty one that never was empty, and the next member
  // must bring it all back. A run of calls for one key makes one effect, as for `EraseMember`.
  void SetMember(const Key& key, Type type, const Member& member, Millis deadline);
  // Erasing the last member erases the key.
  void EraseMember(const Key& key, std::string_view name);
  // Erases the members of a sorted set or a list from `first` to `last` in its order. Replay may
  // thus erase a member that came into the range later, but the effect that put it there follows.
  void EraseRange(const Key& key, Type type, const Member& first, const Member& last);
  void Clear(Space space);
  // No later fencing number may be this low.
  void Fence(std::uint64_t number);
  void Note(const Anchor& anchor);

  [[nodiscard]] std::string_view bytes() const { return {bytes_.get(), size_}; }
  // Forgets the effects, and the memory of a large transaction.
  void Reset() {
    constexpr std::size_t kKeptBytes = 256 << 10;
    size_ = 0;
    run_end_ = 0;
    if (capacity_ > kKeptBytes) [[unlikely]] {
      *this = {};
    }
  }

 private:
  class Writer;

  std::unique_ptr<char[]> bytes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  // Where the last effect with members lies.
  std::size_t run_start_ = 0;
  std::size_t run_end_ = 0;
};

// A decoded effect. Only the members that its kind uses mean anything. The views are of the encoded
// bytes or of `key_text`, so it stays where it was filled.
struct Effect {
  EffectKind kind = EffectKind::kPut;
  Space space{};
  std::string_view key;
  std::string_view value;
  Type type = Type::kHash;
  std::string_view members;  // Still encoded.
  Member first;              // Of a range.
  Member last;
  std::string_view key_uuid;
  std::uint64_t offset = 0;
  Millis deadline = kNever;
  std::uint64_t fence = 0;
  Anchor anchor;
  std::string key_text;

  [[nodiscard]] bool has_key() const {
    return kind < EffectKind::kClear || kind > EffectKind::kAnchor;
  }
  // The members of `kEraseMembers` have only names.
  void VisitMembers(MemberVisitor visit) const;
};

// Takes one effect from the front of `bytes`. False if what is there is not one.
[[nodiscard]] bool DecodeEffect(std::string_view& bytes, Effect& effect);

}  // namespace once::internal

#endif  // ONCE_ENGINE_EFFECTS_H_
