// Keys and values in every form that the codec packs, and forms that only look like them.

#ifndef ONCE_TESTS_CORE_SHAPES_H_
#define ONCE_TESTS_CORE_SHAPES_H_

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "support/random_text.h"

namespace once::internal {

// The same number gives the same key. Keys of nearby numbers share a UUID.
inline std::string KeyNumber(std::uint64_t number) {
  constexpr std::string_view kLower = "0123456789abcdef";
  const std::string dashed = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  std::mt19937_64 random(number / 12);
  switch (number % 12) {
    case 0:
      return "token:" + Fill(dashed, kLower, random);
    case 1:
      return "claim:" + Fill(dashed, kLower, random);
    case 2:
      return "token:" + Fill(dashed, "0123456789ABCDEF", random);
    case 3:
      return "token:" + Fill(dashed, "0123456789abcDEF", random);
    case 4:
      return "token:" + Fill(std::string(32, 'x'), kLower, random);
    case 5:
      return Fill(dashed, kLower, random);
    case 6:
      return "token:" + Fill(dashed, "0123456789abcdefg/:@`G-", random);
    case 7:
      return "user:" + std::to_string(number) + ":" + Fill(dashed, kLower, random);
    case 8:
      return std::string(200, 'p') + Fill(dashed, kLower, random);
    case 9:
      return std::to_string(number);
    case 10:
      return std::to_string(number - 1) + std::string(1 + number % 17, '\0');
    default:
      return "\xac\xed\xff order_token_" + std::to_string(number);
  }
}

inline std::string ValueFor(const std::string& key, std::mt19937_64& random) {
  switch (random() % 7) {
    case 0:
      return Fill(std::string(random() % 10, 'x'), std::string_view("1a\0\xff", 4), random);
    case 1:
      return key.substr(key.size() - std::min<std::size_t>(key.size(), 36));
    case 2:
      return key.substr(key.size() - std::min<std::size_t>(key.size(), 32));
    case 3:
      return std::to_string(random());
    case 4:
      return Fill(std::string(9 + random() % 13, 'x'), "0123456789", random);
    case 5:
      return Fill("x12345678901x", "-+ 01", random);
    default:
      return std::string(random() % 300, 'v');
  }
}

}  // namespace once::internal

#endif  // ONCE_TESTS_CORE_SHAPES_H_
