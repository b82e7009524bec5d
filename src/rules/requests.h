// The rules of a request, which the library and the ONCE.* commands share. See rule.h.

#ifndef ONCE_RULES_REQUESTS_H_
#define ONCE_RULES_REQUESTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/scratch.h"
#include "once/requests.h"
#include "once/token.h"
#include "rules/request_entry.h"
#include "rules/rule.h"

namespace once::internal {

// The token that a request is to be made from.
struct IssuedToken {
  Token token;
  std::string_view owner;
};

// The reserve is a little room above the memory limit. It is kept for writes that free a full store
// or honour a token that it issued, and those pass `kUse`. `kSpare` leaves the reserve alone.
enum class Reserve : bool { kSpare, kUse };

// Receives a request's name, its entry and the time.
using RequestVisitor = absl::FunctionRef<void(std::string_view name, const Current&)>;

// What the rules of requests ask of their store.
class RequestLimits {
 public:
  virtual ~RequestLimits() = default;

  // `Options::unknown_request_lifetime`, or `kNever`.
  [[nodiscard]] virtual Millis unknown_request_lifetime() const = 0;

  // Whether the store can take `bytes` more. Empty if the store cannot know without trying the
  // write. A rule that is told yes may write with `ignores_memory_limit`.
  [[nodiscard]] virtual std::optional<bool> HasRoom(std::size_t bytes, Reserve reserve) const;
};

// Each error is `kInvalidArgument`. The rules take only arguments that have passed.
absl::Status CheckRequestName(std::string_view scope, std::string_view key);
absl::Status CheckAttempt(std::string_view attempt);
absl::Status CheckResolution(std::string_view response);

// Nothing unless the key has the form of a token. The result views `scope`.
inline std::optional<IssuedToken> IssuedTokenOf(std::string_view scope, std::string_view key) {
  const std::optional<Token> token = Token::Parse(key);
  if (!token) return std::nullopt;
  return IssuedToken{*token, scope};
}
inline std::optional<IssuedToken> IssuedTokenOf(const Request& request) {
  return request.issued ? IssuedTokenOf(request.scope, request.key) : std::nullopt;
}

// Whether the change releases a request that spent a token which is still unexpired. A backend then
// erases the request and stores the token again until the change's deadline, so that the token can
// be revoked. A backend that simply stores the change only lets the token begin a request again.
inline bool ReturnsToken(const Change& change) {
  return change.kind == Change::Kind::kPut && RequestEntry::Decode(change.value).released();
}

// What a caller that begins a request is told.
struct Opening {
  enum class Kind : std::uint8_t {
    kStarted,
    kResumed,  // This attempt had started it already.
    kRunning,
    kDone,
    kMismatch,
    kUnknown,
    kInvalid,
  };

  Kind kind = Kind::kUnknown;
  std::uint64_t fence = 0;
  Millis lease_left = 0;
  std::optional<std::string_view> response{};  // Views the current entry.
};

// One object serves one update, and holds the bytes of the change that it gives.
class RequestRules {
 public:
  explicit RequestRules(const RequestLimits& store)
      : store_(&store), unknown_lifetime_(store.unknown_request_lifetime()) {}
  // For a store of unknown size, which forgets an unknown request after `unknown_lifetime`.
  explicit RequestRules(Millis unknown_lifetime) : unknown_lifetime_(unknown_lifetime) {}

  absl::Status CheckBegin(const Request& request) const;
  Change Begin(const Current& current, const Request& request, std::string_view attempt,
               Opening& opening);

  // Each of these wins or is refused; see `won`.
  Change Complete(const Current& current, std::string_view attempt,
                  const std::optional<std::string_view>& response);
  Change Release(const Current& current, std::string_view attempt);
  Change Renew(const Current& current, std::string_view attempt, Millis lease);
  // Ends the lease now.
  Change Abandon(const Current& current, std::string_view attempt) {
    return Renew(current, attempt, -1);
  }
  // With a response the request is done, and without one it may be retried.
  Change Resolve(const Current& current, std::uint64_t fence,
                 std::optional<std::string_view> response);

  // Of the last rule that ran.
  [[nodiscard]] bool won() const { return won_; }

  // A response that the store has no room for is left out. A store that cannot tell beforehand
  // refuses the write. If that is what `failure` means, this returns true, and the rule will leave
  // the response out when it runs again.
  bool RetryWithoutResponse(const absl::Status& failure);

 private:
  [[nodiscard]] std::optional<bool> HasRoom(std::size_t bytes, Reserve reserve) const;
  Change Lease(RequestEntry& entry, Millis lease_end);
  Change Finish(RequestEntry& entry, Millis now, Reserve reserve);
  Change Free(const RequestEntry& entry, Millis now);

  const RequestLimits* store_ = nullptr;
  Millis unknown_lifetime_;
  bool won_ = false;
  bool wrote_response_ = false;
  bool response_refused_ = false;
  Scratch scratch_;
};

// The request, or nothing if its key is free. `wall_offset` is Unix time minus the store's.
std::optional<RequestInfo> DescribeRequest(std::string_view name, const Current& current,
                                           Millis wall_offset);

}  // namespace once::internal

#endif  // ONCE_RULES_REQUESTS_H_
