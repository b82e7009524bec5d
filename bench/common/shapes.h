// Keys, values and TTLs as different applications have them.

#ifndef ONCE_BENCH_COMMON_SHAPES_H_
#define ONCE_BENCH_COMMON_SHAPES_H_

#include <array>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

#include "../../tests/support/random_text.h"

namespace once::bench {

inline constexpr std::array kKeyShapes = {"uuid",    "upper-case", "dashless", "ulid",
                                          "numeric", "java",       "prefixes"};

inline std::string Uuid(std::mt19937_64& random, std::string_view digits = "0123456789abcdef") {
  return Fill("xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx", digits, random);
}

// Keys of different numbers differ.
inline std::string KeyOfShape(std::string_view shape, std::uint64_t number,
                              std::mt19937_64& random) {
  const std::string prefix = "idempotent:token:";
  if (shape == "uuid") return prefix + Uuid(random);
  if (shape == "upper-case") return prefix + Uuid(random, "0123456789ABCDEF");
  if (shape == "dashless") return prefix + Fill(std::string(32, 'x'), "0123456789abcdef", random);
  if (shape == "ulid") {
    return prefix + Fill("01JGQ5xxxxxxxxxxxxxxxxxxxx", "0123456789ABCDEFGHJKMNPQRSTVWXYZ", random);
  }
  if (shape == "numeric") return "order:paid:" + std::to_string(202'701'020'000'000'000 + number);
  // A String as a plain RedisTemplate serializes it.
  if (shape == "java") return std::string("\xac\xed\0\5t\0\x30order_token_", 19) + Uuid(random);
  if (shape == "prefixes") return "user:" + std::to_string(number) + ":token:" + Uuid(random);
  throw std::invalid_argument("unknown shape " + std::string(shape));
}

// From 1 ms to 30 days, with each order of magnitude about as likely as the next.
inline std::int64_t MixedTtlMs(std::mt19937_64& random) {
  constexpr std::uint64_t kMonthMs = 30ULL * 24 * 3600 * 1000;
  return static_cast<std::int64_t>(1 + random() % (kMonthMs >> random() % 32));
}

}  // namespace once::bench

#endif  // ONCE_BENCH_COMMON_SHAPES_H_
