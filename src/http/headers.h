// How HTTP reads the name and the value of a header, and the value of an Idempotency-Key.

#ifndef ONCE_HTTP_HEADERS_H_
#define ONCE_HTTP_HEADERS_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/match.h"

namespace once::http {

// Ignores case. Most pairs differ in size or are identical, and so need no call into Abseil.
inline bool SameName(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         (left == right ||
          absl::EqualsIgnoreCase({left.data(), left.size()}, {right.data(), right.size()}));
}

// Without the spaces and tabs that HTTP allows around a value.
inline std::string_view Trim(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

// The key, from a string item as in RFC 8941, whose parameters are ignored, or from the bare word
// that most clients send, all of which is the key. Nothing if it is malformed, empty or over 255
// characters.
std::optional<std::string> ParseKeyHeader(std::string_view value);

}  // namespace once::http

#endif  // ONCE_HTTP_HEADERS_H_
