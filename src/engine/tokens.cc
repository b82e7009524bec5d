#include "engine/tokens.h"

#include <bit>

namespace once::internal {

std::uint64_t SipHash(Bits secret, std::string_view text) {
  std::uint64_t a = secret.lo ^ 0x736f6d6570736575;
  std::uint64_t b = secret.hi ^ 0x646f72616e646f6d;
  std::uint64_t c = secret.lo ^ 0x6c7967656e657261;
  std::uint64_t d = secret.hi ^ 0x7465646279746573;
  const auto round = [&]() __attribute__((always_inline)) {
    a += b;
    c += d;
    b = std::rotl(b, 13) ^ a;
    d = std::rotl(d, 16) ^ c;
    a = std::rotl(a, 32) + d;
    c += b;
    b = std::rotl(b, 17) ^ c;
    d = std::rotl(d, 21) ^ a;
    c = std::rotl(c, 32);
  };
  const auto absorb = [&](std::uint64_t word) __attribute__((always_inline)) {
    d ^= word;
    round();
    round();
    a ^= word;
  };
  const std::uint64_t size = text.size();
  for (; text.size() >= 8; text.remove_prefix(8)) absorb(Load<std::uint64_t>(text.data()));
  absorb(LoadPadded(text) | size << 56);
  c ^= 0xff;
  for (int i = 0; i < 4; ++i) round();
  return a ^ b ^ c ^ d;
}

}  // namespace once::internal
