// The part of once/httplib.h that is compiled into the library. Not for applications.
//
// cpp-httplib's types change with its version and its macros, so the library sees only views of
// them.

#ifndef ONCE_HTTP_ADAPTER_H_
#define ONCE_HTTP_ADAPTER_H_

#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "once/http.h"

namespace once::http::adapter {

using Header = std::pair<std::string_view, std::string_view>;

// A field or a file of a multipart form.
struct Part {
  std::string_view filename{};
  std::string_view content_type{};
  std::string_view content{};
};

// By name, and within one name in the order of arrival.
using Parts = std::multimap<std::string_view, Part>;

struct RequestView {
  std::string_view caller;
  std::string_view method;
  std::string_view target;
  std::span<const Header> headers;
  std::string_view body;
  Parts parts;
};

struct ResponseView {
  int status = 0;
  std::span<const Header> headers;
  std::string_view body;
  bool streamed = false;
};

Gate Begin(const Idempotency& idempotency, const RequestView& request);

Outcome Complete(RequestGuard& guard, const ResponseView& response, const Policy& policy);

}  // namespace once::http::adapter

#endif  // ONCE_HTTP_ADAPTER_H_
