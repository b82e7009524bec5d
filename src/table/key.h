// A key made ready for the table: split, packed and hashed once, before any lock is taken.

#ifndef ONCE_TABLE_KEY_H_
#define ONCE_TABLE_KEY_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "base/types.h"
#include "base/uuid.h"

namespace once::internal {

// Views the caller's text, which must outlive it.
struct Key {
  enum class Form : std::uint8_t {
    kShort,  // At most 16 bytes.
    kUuid,   // Any prefix, then a UUID.
    kLong,   // Anything else.
  };

  std::string_view text;
  // Together these two stand for 16 bytes: the short text, the UUID, or a digest of the long text.
  std::uint64_t hash = 0;
  std::uint64_t hi = 0;
  std::uint64_t prefix_hash = 0;  // Of a `kUuid` key.
  Space space{};
  Form form = Form::kShort;
  Spelling spelling;  // Of a `kUuid` key.

  [[nodiscard]] std::string_view prefix() const {
    return {text.data(), text.size() - spelling.size()};
  }
  [[nodiscard]] std::string_view uuid() const {
    return {text.data() + text.size() - spelling.size(), spelling.size()};
  }
};

// Hashes keys under secret seeds, so that outsiders cannot aim keys at one bucket.
//
// Given the rest of a key, the hash is a one-to-one function of its low 8 bytes. A slot therefore
// stores the hash in their place: probing compares one word, and resizing hashes nothing.
class Hasher {
 public:
  using Seeds = std::array<std::uint64_t, 5>;

  explicit Hasher(const Seeds& seeds);

  [[nodiscard]] Key MakeKey(Space space, std::string_view text) const;

  // The same for the 16 bytes of a key in `kRandomSpace`, which need little mixing.
  [[nodiscard, gnu::always_inline]] Key MakeRandomKey(const void* bytes) const {
    const auto bits = Load<Bits>(bytes);
    return {.text = {static_cast<const char*>(bytes), sizeof bits},
            .hash = bits.lo * first_,
            .hi = bits.hi,
            .prefix_hash = 0,
            .space = kRandomSpace,
            .form = Key::Form::kShort,
            .spelling = {}};
  }

  // A domain is a number for everything about a key but its 16 bytes.
  static std::uint64_t ShortDomain(Space space, std::size_t size) {
    return static_cast<std::uint64_t>(space) + size * kSpaces;
  }
  static std::uint64_t UuidDomain(Space space, std::uint64_t prefix_hash) {
    return static_cast<std::uint64_t>(space) + prefix_hash;
  }

  // The 16 bytes behind a key's `hash` and `hi`.
  [[nodiscard]] Bits Recover(std::uint64_t hash, std::uint64_t hi, std::uint64_t domain) const;

 private:
  [[nodiscard]] std::uint64_t Mask(std::uint64_t hi, std::uint64_t domain) const {
    const auto product = __uint128_t{hi ^ hi_seed_} * (domain ^ domain_seed_);
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }
  [[nodiscard]] std::uint64_t Hash(Bits bits, std::uint64_t domain) const {
    const std::uint64_t mixed = (bits.lo ^ Mask(bits.hi, domain)) * first_;
    return (mixed ^ mixed >> 32) * second_;
  }

  std::uint64_t hi_seed_;
  std::uint64_t domain_seed_;
  std::uint64_t first_;  // Odd multipliers, and their inverses modulo 2^64.
  std::uint64_t second_;
  std::uint64_t first_inverse_;
  std::uint64_t second_inverse_;
  std::uint64_t text_seed_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_KEY_H_
