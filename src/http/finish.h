// How a request ends once its handler has run, and how the policy's hook hears of a failure.

#ifndef ONCE_HTTP_FINISH_H_
#define ONCE_HTTP_FINISH_H_

#include "absl/status/status.h"
#include "base/scratch.h"
#include "http/stored_response.h"
#include "once/http.h"

namespace once::http {

// Whether a response with this status ends its request for good.
inline bool IsStored(int status, const Policy& policy) {
  return !policy.redelivered || (status >= 200 && status <= 299);
}

// What `Finish` does with a response: `kComplete`, `kRelease` or `kAbandon`.
Failure::Step EndingOf(const auto& response, const Policy& policy) {
  if (!IsStored(response.status, policy)) return Failure::kRelease;
  const bool refusal = response.status >= 400 && response.status <= 499;
  return response.threw && !refusal ? Failure::kAbandon : Failure::kComplete;
}

// Calls the policy's hook, if it has one. `about` describes the request, and may be null.
void ReportFailure(const Policy& policy, const Failure* about, Failure::Step step,
                   const absl::Status& cause);

// Reports an outcome that is not a win, and returns it.
Outcome Reported(const Policy& policy, const Failure* about, Failure::Step step, Outcome outcome);

// The error for a gate that has no guard.
Outcome NotAdmitted();

Outcome ReleaseRequest(const Policy& policy, Gate& gate);

// `response` is a `Response`, or a view with the same members.
Outcome FinishRequest(const Policy& policy, Gate& gate, const auto& response) {
  const Failure::Step ending = EndingOf(response, policy);
  if (!gate.guard || ending == Failure::kRelease) return ReleaseRequest(policy, gate);
  if (ending == Failure::kAbandon) {
    return Reported(policy, gate.if_failed.get(), ending, gate.guard->Abandon());
  }
  internal::Scratch scratch;
  return Reported(
      policy, gate.if_failed.get(), Failure::kComplete,
      gate.guard->Complete(EncodeResponse(response.status, response.headers, response.body,
                                          response.streamed, policy, scratch)));
}

}  // namespace once::http

#endif  // ONCE_HTTP_FINISH_H_
