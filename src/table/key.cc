#include "table/key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace once::internal {
namespace {

// Newton's iteration, which doubles the correct low bits in each round.
std::uint64_t Inverse(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  for (int round = 0; round < 5; ++round) inverse *= 2 - odd * inverse;
  return inverse;
}

}  // namespace

Hasher::Hasher(const Seeds& seeds)
    : hi_seed_(seeds[0]),
      domain_seed_(seeds[1]),
      first_(seeds[2] | 1),
      second_(seeds[3] | 1),
      first_inverse_(Inverse(first_)),
      second_inverse_(Inverse(second_)),
      text_seed_(seeds[4]) {}

Key Hasher::MakeKey(Space space, std::string_view text) const {
  const std::size_t size = text.size();
  const auto make = [&](Key::Form form, Bits bits) {
    return Key{text, Hash(bits, ShortDomain(space, size)), bits.hi, 0, space, form, {}};
  };
  if (size == sizeof(Bits) && space == kRandomSpace) return MakeRandomKey(text.data());
  if (size <= sizeof(Bits)) {
    const Bits bits = size <= 8
                          ? Bits{LoadPadded(text), 0}
                          : Bits{Load<std::uint64_t>(text.data()), LoadPadded(text.substr(8))};
    return make(Key::Form::kShort, bits);
  }
  if (size >= kDashlessUuidSize) {
    Spelling spelling{.dashed = size >= kUuidSize && text[size - 13] == '-'};
    const std::string_view prefix(text.data(), size - spelling.size());
    const UuidReader uuid(text.data() + prefix.size(), spelling.dashed);
    spelling.upper = uuid.has_upper();
    if (uuid.valid() && !(spelling.upper && uuid.has_lower())) {
      const std::uint64_t prefix_hash =
          XXH3_64bits_withSeed(prefix.data(), prefix.size(), text_seed_) +
          (spelling.size() + (spelling.upper ? 1 : 0)) * kSpaces;
      const std::uint64_t hash = Hash(uuid.bits(), UuidDomain(space, prefix_hash));
      return {text, hash, uuid.bits().hi, prefix_hash, space, Key::Form::kUuid, spelling};
    }
  }
  const XXH128_hash_t digest = XXH3_128bits_withSeed(text.data(), size, text_seed_);
  return make(Key::Form::kLong, {digest.low64, digest.high64});
}

Bits Hasher::Recover(std::uint64_t hash, std::uint64_t hi, std::uint64_t domain) const {
  if (domain == ShortDomain(kRandomSpace, sizeof(Bits))) return {hash * first_inverse_, hi};
  const std::uint64_t mixed = hash * second_inverse_;
  return {((mixed ^ mixed >> 32) * first_inverse_) ^ Mask(hi, domain), hi};
}

}  // namespace once::internal
