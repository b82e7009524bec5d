// The operations that a store sends whole to a once-server, which runs their rules. Any other store
// runs the rules itself, through `Backend::Update`.

#ifndef ONCE_API_FORWARDER_H_
#define ONCE_API_FORWARDER_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/outcome.h"
#include "once/records.h"
#include "once/requests.h"
#include "rules/requests.h"

namespace once::internal {

// Each method does what the public call of a like name does, and returns when its result is safe to
// act on. Safe from any thread. Arguments have been checked, and a `ttl` may be `kNever`.
class Forwarder {
 public:
  virtual ~Forwarder() = default;

  // These two are refused if the key is absent.
  virtual OutcomeOf<std::string> GetKey(std::string_view key) = 0;
  virtual OutcomeOf<std::string> TakeKey(std::string_view key) = 0;
  virtual absl::Status PutKey(std::string_view key, std::string_view value, Millis ttl) = 0;
  virtual Outcome EraseKey(std::string_view key) = 0;
  virtual Outcome SwapKey(std::string_view key, std::string_view expected,
                          std::string_view desired) = 0;
  virtual Outcome ExpireKey(std::string_view key, Millis ttl) = 0;

  virtual OutcomeOf<Version> CreateRecord(std::string_view key, std::string_view state,
                                          std::string_view value, Millis ttl) = 0;
  virtual absl::StatusOr<std::optional<Record>> GetRecord(std::string_view key) = 0;
  virtual OutcomeOf<Version> UpdateRecord(std::string_view key, Version expected,
                                          std::string_view value) = 0;
  // `from` has the states that may move to `to`.
  virtual OutcomeOf<Version> MoveRecord(std::string_view key,
                                        std::span<const std::string_view> from,
                                        std::string_view to) = 0;
  virtual Outcome EraseRecord(std::string_view key, Version expected) = 0;

  // The winner gets its fencing number.
  virtual OutcomeOf<std::uint64_t> AcquireLock(std::string_view name, std::string_view holder,
                                               Millis lease) = 0;
  virtual Outcome RenewLock(std::string_view name, std::string_view holder, Millis lease) = 0;
  virtual Outcome ReleaseLock(std::string_view name, std::string_view holder) = 0;

  // A stored response goes into `response`, and not into `opening`.
  virtual absl::Status BeginRequest(const Request& request, std::string_view attempt,
                                    Opening& opening, std::optional<std::string>& response) = 0;
  // In these four, `name` is the text of a `RequestName`.
  virtual Outcome CompleteRequest(std::string_view name, std::string_view attempt,
                                  std::optional<std::string_view> response) = 0;
  virtual Outcome ReleaseRequest(std::string_view name, std::string_view attempt) = 0;
  virtual Outcome RenewRequest(std::string_view name, std::string_view attempt, Millis lease) = 0;
  virtual Outcome AbandonRequest(std::string_view name, std::string_view attempt) = 0;
  virtual absl::StatusOr<std::optional<RequestInfo>> InspectRequest(std::string_view scope,
                                                                    std::string_view key) = 0;
  virtual absl::StatusOr<UnknownRequests> ListUnknown(std::string_view cursor) = 0;
  // With a response the request is done, and without one it may be retried.
  virtual Outcome ResolveRequest(std::string_view scope, std::string_view key, std::uint64_t fence,
                                 std::optional<std::string_view> response) = 0;
};

}  // namespace once::internal

#endif  // ONCE_API_FORWARDER_H_
