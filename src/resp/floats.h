// Reads and writes floating-point numbers as Redis does, whatever the process's locale.

#ifndef ONCE_RESP_FLOATS_H_
#define ONCE_RESP_FLOATS_H_

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace once::resp {

inline constexpr std::string_view kNotAFloat = "ERR value is not a valid float";

// Each accepts what `strtod` does, which includes "+1", "0x10" and "inf". Each refuses NaN, leading
// space, and a number so large or so small that it would become infinity or zero.
std::optional<double> ParseDouble(std::string_view word);
std::optional<long double> ParseLongDouble(std::string_view word);

// For the end of a range of scores, where Redis refuses only NaN and trailing text. An empty word
// is zero.
std::optional<double> ParseScoreBound(std::string_view word);

// A double in digits that read back as the same number, such as "3", "0.1", "1.25e-7" or "-inf".
class DoubleText {
 public:
  explicit DoubleText(double number);

  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 32> text_;
  size_t size_;
};

// The sum of INCRBYFLOAT, which is finite. It is rounded to 17 decimals, and has no exponent, no
// trailing zeros and no "-0".
std::string FormatLongDouble(long double number);

}  // namespace once::resp

#endif  // ONCE_RESP_FLOATS_H_
