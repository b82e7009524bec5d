// Random text of a given form, for tests and benchmarks.

#ifndef ONCE_TESTS_SUPPORT_RANDOM_TEXT_H_
#define ONCE_TESTS_SUPPORT_RANDOM_TEXT_H_

#include <random>
#include <string>
#include <string_view>

namespace once {

// Replaces each 'x' with one of `digits`.
inline std::string Fill(std::string text, std::string_view digits, std::mt19937_64& random) {
  for (char& c : text) c = c == 'x' ? digits[random() % digits.size()] : c;
  return text;
}

}  // namespace once

#endif  // ONCE_TESTS_SUPPORT_RANDOM_TEXT_H_
