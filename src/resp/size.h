// Sizes as redis.conf and CONFIG SET write them.

#ifndef ONCE_RESP_SIZE_H_
#define ONCE_RESP_SIZE_H_

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include "resp/arguments.h"

namespace once::resp {

// 1k is 1000 bytes and 1kb is 1024; likewise m and g, in any letter case.
inline std::optional<size_t> ParseSize(std::string_view text) {
  constexpr std::pair<std::string_view, size_t> kUnits[] = {
      {"", 1},          {"b", 1},        {"k", 1000},          {"kb", 1 << 10},
      {"m", 1'000'000}, {"mb", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30}};
  // Far from overflow, so that sizes can be added.
  constexpr size_t kMaxBytes = SIZE_MAX / 16;
  size_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc()) return std::nullopt;
  for (const auto& [unit, factor] : kUnits) {
    if (Is({stop, end}, unit) && number <= kMaxBytes / factor) return number * factor;
  }
  return std::nullopt;
}

}  // namespace once::resp

#endif  // ONCE_RESP_SIZE_H_
