#include "base/uuid.h"

#include <array>

namespace once::internal {

void WriteUuid(Bits bits, Spelling spelling, char* out) {
  using Bytes [[gnu::vector_size(16)]] = std::uint8_t;
  using Pairs [[gnu::vector_size(32)]] = std::uint16_t;
  using Chars [[gnu::vector_size(16)]] = std::int8_t;

  const Pairs bytes = __builtin_convertvector(Load<Bytes>(&bits), Pairs);
  const Pairs nibbles = bytes >> 4 | (bytes & 15) << 8;
  const auto letter_gap = static_cast<std::int8_t>((spelling.upper ? 'A' : 'a') - '9' - 1);
  auto halves = Load<std::array<Chars, 2>>(&nibbles);
  for (Chars& half : halves) half += '0' + ((half > 9) & letter_gap);

  const auto digits = Load<std::array<char, kDashlessUuidSize>>(&halves);
  if (!spelling.dashed) {
    std::memcpy(out, digits.data(), digits.size());
    return;
  }
  out[8] = out[13] = out[18] = out[23] = '-';
  std::memcpy(out, digits.data(), 8);
  std::memcpy(out + 9, &digits[8], 4);
  std::memcpy(out + 14, &digits[12], 4);
  std::memcpy(out + 19, &digits[16], 4);
  std::memcpy(out + 24, &digits[20], 12);
}

}  // namespace once::internal
