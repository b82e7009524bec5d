#include "http/finish.h"

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/out_of_memory.h"

namespace once::http {
namespace {

const char* Consequence(Failure::Step step) {
  switch (step) {
    case Failure::kIssue:
      return "could not issue a token";
    case Failure::kBegin:
      return "could not begin a request, so it did not run";
    case Failure::kComplete:
      return "could not record the response of a request that ran";
    case Failure::kAbandon:
      return "could not mark an interrupted request as unknown";
    case Failure::kRelease:
      break;
  }
  return "could not free the key of a request";
}

}  // namespace

std::string Failure::ToString() const {
  std::string line = Consequence(step);
  const auto add = [&line](const char* name, const std::string& text) {
    if (!text.empty()) absl::StrAppend(&line, "; ", name, " \"", absl::CHexEscape(text), "\"");
  };
  add("route", route);
  add("caller", caller);
  add("key", key);
  add("cause", cause.ToString());
  return line;
}

void ReportFailure(const Policy& policy, const Failure* about, Failure::Step step,
                   const absl::Status& cause) {
  if (!policy.on_failure) return;
  Failure failure;
  // This runs in callbacks, where nothing may throw. Without memory, the hook is told less.
  if (about != nullptr) internal::WithinMemory([&] { failure = *about; });
  failure.step = step;
  failure.cause = cause;
  policy.on_failure(failure);
}

Outcome Reported(const Policy& policy, const Failure* about, Failure::Step step, Outcome outcome) {
  // A request that refuses to be abandoned is no longer running, which is all that was asked.
  if (outcome.won() || (step == Failure::kAbandon && outcome.refused())) return outcome;
  const auto why_refused = [] { return "the request was taken over, resolved or forgotten"; };
  ReportFailure(policy, about, step,
                outcome.refused() ? internal::MakeStatus(absl::StatusCode::kAborted, why_refused)
                                  : outcome.status());
  return outcome;
}

Outcome NotAdmitted() {
  return Outcome(absl::FailedPreconditionError("the gate did not admit its request"));
}

Outcome ReleaseRequest(const Policy& policy, Gate& gate) {
  if (!gate.guard) return NotAdmitted();
  return Reported(policy, gate.if_failed.get(), Failure::kRelease, gate.guard->Release());
}

}  // namespace once::http
