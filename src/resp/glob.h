// The patterns of KEYS, SCAN, PSUBSCRIBE and CONFIG GET.

#ifndef ONCE_RESP_GLOB_H_
#define ONCE_RESP_GLOB_H_

#include <cstddef>
#include <string_view>

namespace once::resp {

// A match can cost the product of the two lengths, so commands refuse longer patterns.
inline constexpr size_t kPatternBytes = 4096;
inline constexpr std::string_view kPatternTooLong = "ERR pattern is longer than 4096 bytes";

// Knows `*`, `?`, `[abc]`, `[^abc]`, `[a-c]` and the backslash.
bool GlobMatches(std::string_view pattern, std::string_view text);

}  // namespace once::resp

#endif  // ONCE_RESP_GLOB_H_
