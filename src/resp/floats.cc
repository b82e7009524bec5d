#include "resp/floats.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <new>
#include <type_traits>

#include "absl/strings/ascii.h"
#include "resp/grisu.h"

namespace once::resp {
namespace {

// Redis's buffer for a long double. It refuses a word that does not fit.
constexpr size_t kLongDoubleBytes = 5120;

constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// Reads the usual numbers, such as "-12.5", several times as fast as the C library. With so few
// digits, both sides of the division are exact, so the result is correctly rounded.
template <typename Float>
std::optional<Float> ParseShortDecimal(std::string_view word) {
  constexpr size_t kMostDigits = std::min(std::numeric_limits<Float>::digits10, 18);
  const bool negative = word.starts_with('-');
  word.remove_prefix(negative);
  if (word.empty() || word.size() > kMostDigits) return std::nullopt;
  int64_t digits = 0;
  size_t decimals = 0;
  for (size_t i = 0; i < word.size(); ++i) {
    if (word[i] >= '0' && word[i] <= '9') {
      digits = 10 * digits + (word[i] - '0');
    } else if (word[i] == '.' && decimals == 0 && i + 1 < word.size()) {
      decimals = word.size() - i - 1;
    } else {
      return std::nullopt;
    }
  }
  auto number = static_cast<Float>(digits);
  if (decimals > 0) number /= static_cast<Float>(kPowersOfTen[decimals]);
  return negative ? -number : number;
}

locale_t CLocale() {
  static const locale_t kLocale = [] {
    const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
    return locale != nullptr ? locale : throw std::bad_alloc();
  }();
  return kLocale;
}

enum class Strictness : uint8_t { kStrict, kLenient };

template <typename Float>
std::optional<Float> ParseWithStrtod(std::string_view word, Strictness strictness) {
  const std::string text(word);
  const locale_t locale = CLocale();
  char* end = nullptr;
  errno = 0;
  Float number = 0;
  if constexpr (std::is_same_v<Float, double>) {
    number = strtod_l(text.c_str(), &end, locale);
  } else {
    number = strtold_l(text.c_str(), &end, locale);
  }
  if (*end != '\0' || std::isnan(number)) return std::nullopt;
  if (strictness == Strictness::kLenient) return number;
  const bool lost = errno == ERANGE && (number == 0 || std::isinf(number));
  if (lost || text.empty() || absl::ascii_isspace(text[0]) || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return number;
}

std::optional<double> ParseAnyDouble(std::string_view word, Strictness strictness) {
  if (const std::optional<double> number = ParseShortDecimal<double>(word)) return number;
  if (word == "+inf") return std::numeric_limits<double>::infinity();
  double number = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  if (error == std::errc() && stop == end && !std::isnan(number)) return number;
  return ParseWithStrtod<double>(word, strictness);
}

char* Write(char* out, std::string_view text) { return out + text.copy(out, text.size()); }

// Redis's choice between "1500", "1.5", "0.0015" and "1.5e-7".
char* WriteDecimal(char* out, Decimal decimal) {
  char buffer[20];
  const std::string_view digits(buffer,
                                std::to_chars(buffer, std::end(buffer), decimal.digits).ptr);
  const int before_point = static_cast<int>(digits.size()) + decimal.exponent;
  const int magnitude = std::abs(before_point - 1);
  if (decimal.exponent >= 0 && decimal.exponent <= 7) {
    return std::fill_n(Write(out, digits), decimal.exponent, '0');
  }
  if (decimal.exponent < 0 && (decimal.exponent > -7 || magnitude < 4)) {
    if (before_point <= 0) return Write(std::fill_n(Write(out, "0."), -before_point, '0'), digits);
    const auto point = static_cast<size_t>(before_point);
    return Write(Write(Write(out, digits.substr(0, point)), "."), digits.substr(point));
  }
  *out++ = digits[0];
  if (digits.size() > 1) out = Write(Write(out, "."), digits.substr(1));
  out = Write(out, before_point > 0 ? "e+" : "e-");
  return std::to_chars(out, out + 3, magnitude).ptr;
}

constexpr int kDecimals = 17;

// As printf's "%.17Lf", which takes longer than all the rest of an INCRBYFLOAT. Returns null unless
// the whole part and the fraction each fit 64 bits.
char* WriteFixedQuickly(char* out, long double number) {
  const long double size = std::abs(number);
  if (size >= 0x1p63L) return nullptr;
  auto whole = static_cast<uint64_t>(size);
  const long double scaled = (size - static_cast<long double>(whole)) * 0x1p64L;
  const auto fraction = static_cast<uint64_t>(scaled);
  if (static_cast<long double>(fraction) != scaled) return nullptr;

  const __uint128_t product = __uint128_t{fraction} * kPowersOfTen[kDecimals];
  auto decimals = static_cast<uint64_t>(product >> 64);
  const auto rest = static_cast<uint64_t>(product);
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  decimals += rest > kHalf || (rest == kHalf && decimals % 2 == 1);
  whole += decimals / kPowersOfTen[kDecimals];
  decimals %= kPowersOfTen[kDecimals];

  if (number < 0) *out++ = '-';
  char* const point = std::to_chars(out, out + 20, whole).ptr;
  // The added one keeps the leading zeros, and the point then takes its place.
  out = std::to_chars(point, point + 1 + kDecimals, kPowersOfTen[kDecimals] + decimals).ptr;
  *point = '.';
  return out;
}

}  // namespace

std::optional<double> ParseDouble(std::string_view word) {
  return ParseAnyDouble(word, Strictness::kStrict);
}

std::optional<double> ParseScoreBound(std::string_view word) {
  return ParseAnyDouble(word, Strictness::kLenient);
}

std::optional<long double> ParseLongDouble(std::string_view word) {
  if (const std::optional<long double> number = ParseShortDecimal<long double>(word)) return number;
  if (word.size() >= kLongDoubleBytes) return std::nullopt;
  return ParseWithStrtod<long double>(word, Strictness::kStrict);
}

DoubleText::DoubleText(double number) {
  char* out = text_.data();
  const double size = std::abs(number);
  if (std::signbit(number) && !std::isnan(number)) *out++ = '-';
  if (size <= 0x1p62 && size == static_cast<double>(static_cast<int64_t>(size))) {
    out = std::to_chars(out, out + 20, static_cast<int64_t>(size)).ptr;
  } else if (std::isfinite(number)) {
    out = WriteDecimal(out, Grisu2(size));
  } else {
    out = Write(out, std::isnan(number) ? "nan" : "inf");
  }
  size_ = static_cast<size_t>(out - text_.data());
}

std::string FormatLongDouble(long double number) {
  char buffer[kLongDoubleBytes];
  char* end = WriteFixedQuickly(buffer, number);
  if (end == nullptr) {
    end = std::to_chars(buffer, std::end(buffer), number, std::chars_format::fixed, kDecimals).ptr;
  }
  std::string_view text(buffer, end);
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

}  // namespace once::resp
