// The part of once/httplib.h that is compiled into the library. Not for applications.
//
// cpp-httplib's types change with its version and its macros, so the library sees only views of
// them.

#ifndef ONCE_HTTP_ADAPTER_H_
#define ONCE_HTTP_ADAPTER_H_

#include <span>
#include <string_view>
#include <utility>

#include "once/http.h"

namespace once::http::adapter {

using Header = std::pair<std::string_view, std::string_view>;

struct ResponseView {
  int status = 0;
  std::span<const Header> headers;
  std::string_view body;
  bool streamed = false;
  bool threw = false;
};

// Takes the keys and the content type of `request` from `headers`.
Gate Begin(const Idempotency& idempotency, Incoming& request, std::span<const Header> headers);

// As `Idempotency::Finish`, with no copy of the response.
Outcome Finish(const Policy& policy, Gate& gate, const ResponseView& response);

}  // namespace once::http::adapter

#endif  // ONCE_HTTP_ADAPTER_H_
