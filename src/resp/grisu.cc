#include "resp/grisu.h"

#include <array>
#include <bit>
#include <cstddef>

namespace once::resp {
namespace {

// The number `bits` times two to the power of `exponent`.
struct Binary {
  uint64_t bits = 0;
  int exponent = 0;
};

// The top half, rounded.
constexpr uint64_t Top(__uint128_t wide) { return static_cast<uint64_t>(((wide >> 63) + 1) >> 1); }

// Every eighth power of ten, from 1e-348 to 1e340.
constexpr int kFirstPower = -348;
constexpr int kPowerStep = 8;
constexpr auto kPowers = [] {
  std::array<Binary, 87> powers;
  for (const int direction : {-1, 1}) {
    // With 128 bits, the errors of all the steps stay far below the 64 that are kept.
    __uint128_t bits = __uint128_t{1} << 127;
    int exponent = -127;
    for (int power = 0; power * direction <= -kFirstPower; power += direction) {
      const auto index = static_cast<size_t>((power - kFirstPower) / kPowerStep);
      if ((power - kFirstPower) % kPowerStep == 0 && index < powers.size()) {
        powers[index] = {Top(bits), exponent + 64};
      }
      bits = direction < 0 ? bits / 10 : (bits >> 4) * 10;
      exponent += direction < 0 ? 0 : 4;
      for (; bits >> 127 == 0; bits <<= 1) --exponent;
    }
  }
  return powers;
}();

// Finds a power that leaves a number with this exponent 32 to 60 bits after the point. Two may do
// so, and give other digits, so the search starts where Redis's does.
size_t ChoosePower(int exponent) {
  constexpr double kLog10Of2 = 0.30102999566398114;
  const int estimate = static_cast<int>(-(exponent + 87) * kLog10Of2);
  auto index = static_cast<size_t>((estimate - kFirstPower) / kPowerStep);
  while (exponent + kPowers[index].exponent + 64 < -60) ++index;
  while (exponent + kPowers[index].exponent + 64 > -32) --index;
  return index;
}

// The three distances are measured down from the highest value that reads back as the number: to
// the digits so far, to the number itself, and to the lowest such value. Lowers the last digit,
// which is worth `unit`, while that brings the digits closer to the number.
uint64_t Approach(uint64_t digits, uint64_t unit, uint64_t to_digits, uint64_t to_number,
                  uint64_t to_lowest) {
  for (; to_digits < to_number && to_lowest - to_digits >= unit; to_digits += unit, --digits) {
    const uint64_t next = to_digits + unit;
    if (next >= to_number && next - to_number >= to_number - to_digits) break;
  }
  return digits;
}

}  // namespace

Decimal Grisu2(double number) {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  const auto raw = std::bit_cast<uint64_t>(number);
  const auto biased = static_cast<int>(raw >> 52);
  const uint64_t mantissa = raw % kHiddenBit + (biased == 0 ? 0 : kHiddenBit);

  // In quarters of the last bit, the midpoints between the number and its neighbours are whole.
  const int shift = std::countl_zero(4 * mantissa + 2);
  const int exponent = (biased == 0 ? 1 : biased) - 1075 - 2 - shift;
  const size_t index = ChoosePower(exponent);
  const auto scale = [&](uint64_t quarters) {
    return Top(__uint128_t{quarters << shift} * kPowers[index].bits);
  };
  const uint64_t highest = scale(4 * mantissa + 2) - 1;
  uint64_t to_number = highest - scale(4 * mantissa);
  uint64_t to_lowest = highest - (scale(4 * mantissa - (mantissa == kHiddenBit ? 1 : 2)) + 1);

  // Takes the fewest leading digits of `highest` that do not fall below the lowest value.
  const int point = -(exponent + kPowers[index].exponent + 64);
  const uint64_t one = uint64_t{1} << point;
  Decimal decimal{highest >> point, -(kFirstPower + static_cast<int>(index) * kPowerStep)};
  uint64_t rest = highest & (one - 1);
  uint64_t unit = one;
  if (rest <= to_lowest) {
    for (; decimal.digits >= 10 && rest + decimal.digits % 10 * unit <= to_lowest; unit *= 10) {
      rest += decimal.digits % 10 * unit;
      decimal = {decimal.digits / 10, decimal.exponent + 1};
    }
  } else {
    while (rest >= to_lowest) {
      rest *= 10;
      to_number *= 10;
      to_lowest *= 10;
      decimal = {10 * decimal.digits + (rest >> point), decimal.exponent - 1};
      rest &= one - 1;
    }
  }
  decimal.digits = Approach(decimal.digits, unit, rest, to_number, to_lowest);
  return decimal;
}

}  // namespace once::resp
