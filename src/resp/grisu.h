// Grisu2, Florian Loitsch's way to choose the decimal digits of a double.
//
// `std::to_chars` is not used because Redis uses Grisu2, and the two disagree on many numbers of 16
// or 17 digits. Both read back the same, but a script may compare a score as text.

#ifndef ONCE_RESP_GRISU_H_
#define ONCE_RESP_GRISU_H_

#include <cstdint>

namespace once::resp {

// The number `digits` times ten to the power of `exponent`.
struct Decimal {
  uint64_t digits = 0;
  int exponent = 0;
};

// `number` must be positive and finite.
Decimal Grisu2(double number);

}  // namespace once::resp

#endif  // ONCE_RESP_GRISU_H_
