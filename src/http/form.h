// Reads the two encodings of an HTML form. The time taken is linear in the size of the body.

#ifndef ONCE_HTTP_FORM_H_
#define ONCE_HTTP_FORM_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "once/http.h"

namespace once::http {

// The parts of a `multipart/form-data` body (RFC 7578), as views of it. Nothing if the request has
// another type, or if its body is malformed, cut short, or not in one piece.
std::optional<std::vector<Part>> ParseMultipart(const Incoming& request);

// The values of the fields called `name`, however the form came. A file is not a field. The result
// stops at two values, which is enough to tell that there are too many.
std::vector<std::string> FieldValues(const Incoming& request, std::string_view name);

}  // namespace once::http

#endif  // ONCE_HTTP_FORM_H_
