// The value of an Idempotency-Key header.

#ifndef ONCE_HTTP_KEY_HEADER_H_
#define ONCE_HTTP_KEY_HEADER_H_

#include <optional>
#include <string>
#include <string_view>

namespace once::http {

// The key, from a string item as in RFC 8941, whose parameters are ignored, or from the bare word
// that most clients send, all of which is the key. Nothing if it is malformed, empty or over 255
// characters.
std::optional<std::string> ParseKeyHeader(std::string_view value);

}  // namespace once::http

#endif  // ONCE_HTTP_KEY_HEADER_H_
