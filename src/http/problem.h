// The responses to a request that does not run. once/http.h lists them.

#ifndef ONCE_HTTP_PROBLEM_H_
#define ONCE_HTTP_PROBLEM_H_

#include "absl/status/status.h"
#include "once/http.h"

namespace once::http {

// For a request that never reaches the store.
[[gnu::cold]] Response AnonymousCaller();
[[gnu::cold]] Response MissingKey();
[[gnu::cold]] Response MalformedKey();

// For a call that the store failed.
[[gnu::cold]] Response Failure(const absl::Status& status);

// For a request that the store did not admit: the stored response, or why there is none.
Response Refusal(const Answer& answer, const Policy& policy);

}  // namespace once::http

#endif  // ONCE_HTTP_PROBLEM_H_
