// An HTTP response as a request's stored response. The encoding is written to disk, and by
// operators who resolve a request, so it is plain text: see docs/patterns.md.

#ifndef ONCE_HTTP_STORED_RESPONSE_H_
#define ONCE_HTTP_STORED_RESPONSE_H_

#include <charconv>
#include <cstddef>
#include <optional>
#include <string_view>

#include "base/scratch.h"
#include "once/http.h"

namespace once::http {

inline constexpr std::string_view kBodyOmitted = "Idempotent-Body-Omitted";

// Whether `policy` replays a header. Without the body, it replays none that describes the body.
bool IsReplayed(std::string_view name, std::string_view value, const Policy& policy,
                bool omits_body = false);

// Takes the parts of a response from wherever a framework keeps them. The body is left out if it is
// `streamed`, or longer than `policy` keeps. The result views `scratch`.
std::string_view EncodeResponse(int status, const auto& headers, std::string_view body,
                                bool streamed, const Policy& policy, internal::Scratch& scratch) {
  using internal::CopyTo;
  constexpr std::size_t kMostFixedBytes = 64;  // The status, `kBodyOmitted` and the empty line.
  const bool omits_body = streamed || body.size() > policy.max_body_bytes;
  if (omits_body) body = {};
  std::size_t room = kMostFixedBytes + body.size();
  for (const auto& [name, value] : headers) room += name.size() + value.size() + sizeof ": \r\n";

  char* const begin = scratch.Reserve(room);
  char* end = CopyTo(std::to_chars(begin, begin + kMostFixedBytes, status).ptr, "\r\n");
  const auto add_header = [&end](std::string_view name, std::string_view value) {
    end = CopyTo(CopyTo(end, name), ": ");
    end = CopyTo(CopyTo(end, value), "\r\n");
  };
  for (const auto& [name, value] : headers) {
    if (IsReplayed(name, value, policy, omits_body)) add_header(name, value);
  }
  if (omits_body) add_header(kBodyOmitted, "true");
  return {begin, CopyTo(CopyTo(end, "\r\n"), body)};
}

// Leaves out the headers that `policy` does not replay. Lines may end in CRLF or LF, and the empty
// line may be missing if there is no body.
std::optional<Response> DecodeResponse(std::string_view stored, const Policy& policy);

}  // namespace once::http

#endif  // ONCE_HTTP_STORED_RESPONSE_H_
