// Packs an entry into a slot, and gives back the exact bytes.
//
// A key fits the slot if it has at most 16 bytes, or is a common prefix and a UUID. A value fits if
// it has at most 8 bytes, is the key's own UUID, is a decimal number, or is a packed collection
// of at most 7 bytes. The rest goes in a `Box`.

#ifndef ONCE_TABLE_CODEC_H_
#define ONCE_TABLE_CODEC_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "base/uuid.h"
#include "table/key.h"
#include "table/slot.h"

namespace once::internal {

// Numbers the common prefixes of keys such as "idempotent:token:<uuid>", so that a slot can hold
// the number in place of the text. Prefixes are never removed. A key whose prefix has no number is
// boxed, which only costs memory. Safe from any thread.
class Prefixes {
 public:
  struct Prefix {
    [[nodiscard]] std::string_view text() const { return {bytes.data(), size}; }
    [[nodiscard]] bool Is(std::string_view other, Spelling other_spelling) const {
      return spelling == other_spelling && text() == other;
    }

    std::uint64_t hash = 0;
    Spelling spelling;
    std::uint8_t size = 0;
    std::array<char, 117> bytes{};
  };

  // The form of a key with this prefix: `Slot::kBoxedKey`, unless the prefix has a number or has
  // now been seen often enough to earn one.
  unsigned Intern(std::string_view text, Spelling spelling, std::uint64_t hash);

  const Prefix& operator[](unsigned number) const { return prefixes_[number]; }

 private:
  static constexpr unsigned kCapacity = Slot::kKeyForms - Slot::kPrefixedKey;

  // The cell of `index_` that names this prefix, or the empty one where it would go.
  std::atomic<std::uint8_t>& Cell(std::uint64_t hash);

  std::array<std::atomic<std::uint8_t>, 1024> index_{};  // Numbers plus one.
  std::array<Prefix, kCapacity> prefixes_{};
  std::atomic<unsigned> size_{0};
  Mutex adding_;  // Only writers take it. A prefix is complete before `index_` names it.
};

// An unpacked entry. It may view the entry's box, so it is valid only while that lives.
class Entry {
 public:
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Millis deadline() const { return deadline_; }
  // Empty for a collection. May view this object.
  [[nodiscard]] std::string_view value() const {
    return box_ != nullptr ? box_->value() : std::string_view(text_.data(), size_);
  }
  // Keeps `value()` readable after the entry has changed or gone. Null unless the value is large.
  [[nodiscard]] std::shared_ptr<const void> Share() const {
    constexpr std::size_t kWorthSharing = 128 << 10;
    static_assert(kWorthSharing > Heap::kLargestCut);
    return value().size() >= kWorthSharing ? LargeBlocks::Share(box_) : nullptr;
  }
  // Empty for a string.
  [[nodiscard]] Collection collection() const {
    return type_ == Type::kString ? Collection() : Load<Slot>(text_.data()).collection();
  }

 private:
  friend class Codec;

  const Box* box_ = nullptr;
  Millis deadline_ = kNever;
  std::uint8_t size_ = 0;
  Type type_ = Type::kString;
  std::array<char, kUuidSize> text_{};  // A string that its slot holds, or a collection's slot.
  static_assert(sizeof(Slot) <= kUuidSize);
};

// Safe from any thread.
class Codec : public Hasher {
 public:
  Codec(const Seeds& seeds, std::size_t limit_bytes) : Hasher(seeds), heap_(limit_bytes) {}

  // The caller owns the slot's box, if it has one. A collection's value is its packed bytes.
  Slot Pack(const Key& key, std::string_view value, Millis deadline, Type type = Type::kString);
  // The collection starts empty.
  Slot PackIndexed(const Key& key, Type type, Millis deadline);

  // Takes a short time. It leaves a box with many members to `FreeDiscarded`.
  void Delete(Box* box) {
    constexpr std::size_t kManyMembers = 1024;
    if (box->indexed() != nullptr && box->indexed()->size() > kManyMembers) [[unlikely]] {
      return Discard(box);
    }
    Box::Delete(heap_, box);
  }
  // The caller should hold no shard.
  void FreeDiscarded();

  Heap& heap() { return heap_; }
  [[nodiscard]] const Heap& heap() const { return heap_; }

  [[nodiscard]] Entry Unpack(const Slot& slot) const;
  void UnpackKey(const Slot& slot, std::string& out) const;

  [[nodiscard, gnu::always_inline]] bool HasKey(const Slot& slot, const Key& key) const {
    if (slot.hash != key.hash || slot.hi != key.hi || slot.space() != key.space) return false;
    if (IsFlushed(slot)) return false;
    if (key.form == Key::Form::kShort) return slot.key_form() == Slot::kShortKey + key.text.size();
    if (slot.key_form() == Slot::kBoxedKey) return slot.box()->key() == key.text;
    return key.form == Key::Form::kUuid && slot.key_form() >= Slot::kPrefixedKey &&
           PrefixOf(slot).Is(key.prefix(), key.spelling);
  }

  // How many times the space has been flushed. A reader holds some shard, and a writer holds all.
  [[nodiscard]] std::uint64_t generation(Space space) const {
    return generations_[static_cast<std::size_t>(space)];
  }
  void set_generation(Space space, std::uint64_t number) {
    generations_[static_cast<std::size_t>(space)] = number;
  }
  [[nodiscard]] bool IsFlushed(const Slot& slot) const {
    return slot.generation() != generation(slot.space()) % Slot::kGenerations;
  }

 private:
  [[nodiscard]] const Prefixes::Prefix& PrefixOf(const Slot& slot) const {
    return prefixes_[slot.key_form() - Slot::kPrefixedKey];
  }
  unsigned PackKey(const Key& key);
  void Discard(Box* box);
  // Writes the UUID of a prefixed key, and returns its size.
  std::size_t UnpackUuid(const Slot& slot, char* out) const;

  std::array<std::uint64_t, kSpaces> generations_{};
  Prefixes prefixes_;
  Heap heap_;
  std::atomic<Box*> discarded_ = nullptr;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_CODEC_H_
