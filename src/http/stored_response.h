// An HTTP response as a request's stored response. The encoding is written to disk, and by
// operators who resolve a request, so it is plain text: see docs/patterns.md.

#ifndef ONCE_HTTP_STORED_RESPONSE_H_
#define ONCE_HTTP_STORED_RESPONSE_H_

#include <optional>
#include <string>
#include <string_view>

#include "once/http.h"

namespace once::http {

// Each leaves out the headers that `policy` does not replay.
std::string EncodeResponse(const Response& response, const Policy& policy);
// Lines may end in CRLF or LF, and the empty line may be missing if there is no body.
std::optional<Response> DecodeResponse(std::string_view stored, const Policy& policy);

}  // namespace once::http

#endif  // ONCE_HTTP_STORED_RESPONSE_H_
