// Bridges between standard strings and Abseil's, which are distinct types in older releases.

#ifndef ONCE_REMOTE_TEXT_H_
#define ONCE_REMOTE_TEXT_H_

#include <charconv>
#include <optional>
#include <string_view>

#include "absl/strings/string_view.h"

namespace once::remote {

inline absl::string_view Piece(std::string_view text) { return {text.data(), text.size()}; }

// The number that all of `text` spells.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text, int base = 10) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace once::remote

#endif  // ONCE_REMOTE_TEXT_H_
