#include "once/codes.h"

#include <utility>

#include "api/call.h"
#include "api/credentials.h"

namespace once {
namespace {

using internal::Await;
using internal::Backend;
using internal::Defer;
using internal::Position;
using std::string_view;

IssuedCode IssueOne(Backend& backend, Position& position, string_view purpose, string_view subject,
                    const CodeOptions& options) {
  absl::Status status = internal::CheckLabels(purpose, subject);
  status.Update(internal::Check(options));
  if (!status.ok()) return IssuedCode(std::move(status));
  return backend.credentials().IssueCode(purpose, subject, options, position);
}

Verification VerifyOne(Backend& backend, Position& position, string_view purpose,
                       string_view subject, string_view typed) {
  absl::Status status = internal::CheckLabels(purpose, subject);
  if (!status.ok()) return Verification(std::move(status));
  // One byte past the limit is enough to be wrong.
  return backend.credentials().VerifyCode(purpose, subject,
                                          typed.substr(0, internal::kMaxTypedBytes + 1), position);
}

}  // namespace

IssuedCode Codes::Issue(string_view purpose, string_view subject,
                        const CodeOptions& options) const {
  return Await<IssueOne>(backend(), purpose, subject, options);
}
void Codes::Issue(string_view purpose, string_view subject, const CodeOptions& options,
                  Callback<IssuedCode> done) const {
  Defer<IssueOne>(backend(), std::move(done), purpose, subject, options);
}

Verification Codes::Verify(string_view purpose, string_view subject, string_view typed) const {
  return Await<VerifyOne>(backend(), purpose, subject, typed);
}
void Codes::Verify(string_view purpose, string_view subject, string_view typed,
                   Callback<Verification> done) const {
  Defer<VerifyOne>(backend(), std::move(done), purpose, subject, typed);
}

}  // namespace once
