// Runs a request once, and gives every retry the first response.
//
//   once::Answer answer = store.requests().Run(
//       {.scope = user_id, .key = idempotency_key, .fingerprint = payload_digest}, [&] {
//         if (!Valid(form)) return once::Report::NothingHappened();
//         return once::Report::Done(Charge(form));
//       });
//   if (answer.response) Reply(*answer.response);
//
// A request is running, done or unknown. It is unknown when its lease lapses or its work ends
// without a report: it may have taken effect, so it does not run again. It stays unknown until its
// holder reports late, an operator resolves it, or a caller asks for `takeover`.

#ifndef ONCE_REQUESTS_H_
#define ONCE_REQUESTS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/holding.h"
#include "once/outcome.h"
#include "once/part.h"
#include "once/text.h"

namespace once {

// An empty scope or key, a text over `kMaxTextBytes`, or a lease or `keep` of zero or less is
// `kInvalidArgument`, and changes nothing. A request keeps its own copy of each text.
struct Request {
  static constexpr std::size_t kMaxTextBytes = 4096;
  static constexpr std::size_t kMaxResponseBytes = std::size_t{16} << 20;

  Text scope;        // Who is calling. Nobody sees the responses of another scope.
  Text key;          // The same in each retry. A UUID may be in either letter case.
  Text fingerprint;  // Stands for the payload. A retry with a different one is a mismatch.
  Text note{};       // For an operator who finds the request unknown.

  std::chrono::milliseconds lease = std::chrono::seconds(30);  // How long the work may take.
  std::chrono::milliseconds keep = std::chrono::hours(24);     // How long replays last.
  // How long a duplicate waits for the first one's result. At most a day.
  std::chrono::milliseconds wait{0};

  // The key must be a token issued to `scope`. Beginning the request spends the token. A full store
  // still takes such a request, until it is a sixteenth over its limit.
  bool issued = false;
  // Runs an unknown request again, and disowns its holder. Only for work that is safe to repeat.
  bool takeover = false;
  // The store renews the lease in the background until the work reports, or its guard is destroyed.
  // `lease` then says only how soon the request becomes unknown after this process has died.
  bool renew = false;
};

// What the work returns, to say whether it took effect.
class [[nodiscard]] Report {
 public:
  // The work took effect, or failed in a way that retries should be told of.
  static Report Done(std::string response) { return {true, std::move(response)}; }
  // The work had no effect at all. The key is free again, for any payload.
  static Report NothingHappened(std::string response = {}) { return {false, std::move(response)}; }

 private:
  friend class Requests;
  Report(bool done, std::string response) : done_(done), response_(std::move(response)) {}

  bool done_;
  std::string response_;
};

// What became of a request.
struct [[nodiscard]] Answer {
  enum class Kind : std::uint8_t {
    // The work did not run in this call.
    kError,     // The arguments were bad or the store failed; see `status`.
    kReplayed,  // It is done, from an earlier call.
    kRunning,   // It is under way; see `lease_left`.
    kMismatch,  // The key is in use with another fingerprint.
    kUnknown,   // It may or may not have taken effect.
    kInvalid,   // It is `issued`, and the token is forged, expired, spent or someone else's.
    // The work ran in this call.
    kRan,              // It is done and recorded.
    kRanUnrecorded,    // It is done, but retries will not get this response; see `status`.
    kNothingHappened,  // It reported no effect. If `status` is not OK, the key may not be free.
  };

  Kind kind = Kind::kError;
  // The response that the work returned, or the stored one. A replay has none if it was too large
  // to keep.
  std::optional<std::string> response{};
  std::chrono::milliseconds lease_left{0};
  absl::Status status{};
};

// The right to run a request, for work that outlasts one call. You may move it between threads, but
// only one thread may use it at a time. Destroying it with neither `Complete` nor `Release` makes
// the request unknown, and never waits for the disk or the network.
//
// Each call is refused if the request has been taken over or resolved. You may repeat a call after
// an error. The guard does not keep its store open. Once the store begins to close, each call is an
// error, and the request becomes unknown when its lease ends.
class RequestGuard {
 public:
  explicit RequestGuard(internal::Holding holding, std::shared_ptr<void> renewal = nullptr)
      : holding_(std::move(holding)), renewal_(std::move(renewal)) {}

  // The fencing number. It is higher than that of any earlier attempt, so that a resource can
  // refuse an attempt that was taken over.
  [[nodiscard]] std::uint64_t fence() const { return holding_.fence(); }

  // Records the request as done, even after its lease has ended. A response that is over
  // `Request::kMaxResponseBytes`, or does not fit a full store, is left out. If a remote store does
  // not answer, this is an error, and the store goes on trying in the background.
  Outcome Complete(std::optional<std::string_view> response);

  // States that nothing happened, and frees the key. An issued token is put back, with its
  // original deadline.
  Outcome Release();

  // Makes the request unknown, as destroying the guard does, but waits until retries will see that.
  // Refused once the lease has ended, when the request is unknown already.
  Outcome Abandon();

  // Makes the lease end `lease` from now. Refused once the lease has ended.
  Outcome Renew(std::chrono::milliseconds lease);

  // The same operations for event loops; see `Callback`. The guard need not outlive them.
  void Complete(std::optional<std::string_view> response, Callback<Outcome> done);
  void Release(Callback<Outcome> done);
  void Abandon(Callback<Outcome> done);
  void Renew(std::chrono::milliseconds lease, Callback<Outcome> done);

 private:
  void Settle();

  internal::Holding holding_;
  std::shared_ptr<void> renewal_;  // The lease is renewed for as long as this is held.
};

// The result of `Begin`.
struct [[nodiscard]] Admission {
  explicit Admission(RequestGuard started)
      : guard(std::move(started)), answer{.kind = Answer::Kind::kRunning} {}
  explicit Admission(Answer refusal) : answer(std::move(refusal)) {}
  explicit Admission(absl::Status failure) : answer{.status = std::move(failure)} {}

  std::optional<RequestGuard> guard;  // Set for the one caller that may do the work.
  Answer answer;                      // What every other caller is told.
};

// A request as an operator sees it.
struct RequestInfo {
  enum class State : std::uint8_t { kRunning, kDone, kUnknown };

  std::string scope;
  std::string key;
  State state = State::kUnknown;
  std::uint64_t fence = 0;
  std::chrono::sys_time<std::chrono::milliseconds> started;
  std::string note;
  std::optional<std::string> response;
};

struct UnknownRequests {
  std::vector<RequestInfo> requests;  // May be empty before the last page.
  std::string cursor;                 // Of the next page, or "0" after the last.
};

// A part of a `Store`. A copy of it keeps the store open. Safe from any thread.
class Requests : internal::Part {
 public:
  // Calls `work`, on this thread, unless the request has run or is running. If `work` throws, the
  // request becomes unknown and the exception propagates.
  Answer Run(const Request& request, absl::FunctionRef<Report()> work) const;
  Answer Run(const Request& request, absl::FunctionRef<Report(std::uint64_t fence)> work) const;

  // Begins the request as `Run` does, but leaves the work to the caller, who then completes or
  // releases it through the guard.
  Admission Begin(const Request& request) const;

  // The request, or nothing if its key is free.
  absl::StatusOr<std::optional<RequestInfo>> Inspect(std::string_view scope,
                                                     std::string_view key) const;

  // A page of the unknown requests. The first page's cursor is "0".
  absl::StatusOr<UnknownRequests> ListUnknown(std::string_view cursor) const;

  // These settle an unknown request and disown its holder. `ResolveAsRetry` says that the work had
  // no effect, and `ResolveAsDone` that it took effect. A call wins only if the request is unknown
  // and has this fencing number. Both work in a full store, but the response is left out if it
  // would take the store more than a sixteenth over its limit.
  Outcome ResolveAsRetry(std::string_view scope, std::string_view key, std::uint64_t fence) const;
  Outcome ResolveAsDone(std::string_view scope, std::string_view key, std::uint64_t fence,
                        std::string_view response) const;

  // The same operations for event loops; see `Callback`. `Request::wait` blocks no thread.
  void Begin(const Request& request, Callback<Admission> done) const;
  void Inspect(std::string_view scope, std::string_view key,
               Callback<absl::StatusOr<std::optional<RequestInfo>>> done) const;
  void ListUnknown(std::string_view cursor, Callback<absl::StatusOr<UnknownRequests>> done) const;
  void ResolveAsRetry(std::string_view scope, std::string_view key, std::uint64_t fence,
                      Callback<Outcome> done) const;
  void ResolveAsDone(std::string_view scope, std::string_view key, std::uint64_t fence,
                     std::string_view response, Callback<Outcome> done) const;

 private:
  friend class Store;
  explicit Requests(const Part& part) : Part(part) {}
};

}  // namespace once

#endif  // ONCE_REQUESTS_H_
