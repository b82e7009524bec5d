// How HTTP reads the name and the value of a header.

#ifndef ONCE_HTTP_HEADER_TEXT_H_
#define ONCE_HTTP_HEADER_TEXT_H_

#include <string_view>

#include "absl/strings/match.h"

namespace once::http {

// Most names differ in size or not at all, and need no call into Abseil.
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

}  // namespace once::http

#endif  // ONCE_HTTP_HEADER_TEXT_H_
