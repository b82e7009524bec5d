// What lies behind a `Store`: an engine in this process, or a server elsewhere.

#ifndef ONCE_STORE_BACKEND_H_
#define ONCE_STORE_BACKEND_H_

#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "once/outcome.h"
#include "once/stats.h"
#include "once/token.h"
#include "store/rule.h"
#include "store/spaces.h"

namespace once::internal {

class Engine;

// Safe from any thread. Arguments have been checked. No operation waits for a local disk: each
// raises `position` to what its result depends on, and call.h holds the result back until then.
class Backend {
 public:
  virtual ~Backend() = default;

  // Fills `tokens` with new ones.
  virtual absl::Status Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                             Position& position) = 0;
  virtual Outcome Consume(const Token& token, std::string_view owner, Position& position) = 0;
  // `owners` has one owner for each token, or one for all.
  virtual std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                           std::span<const std::string_view> owners,
                                           Position& position) = 0;
  virtual Outcome Revoke(const Token& token, Position& position) = 0;

  // Runs a rule on one entry, atomically.
  virtual absl::Status Update(Space space, std::string_view key, Rule rule, Position& position) = 0;

  // Creates a key of database 0 if it is absent. `ttl` may be `kNever`.
  virtual Outcome Claim(std::string_view key, std::string_view value, Millis ttl,
                        Position& position);

  // Blocks until `position` is safe.
  virtual absl::Status Wait(Position position) = 0;

  // Runs `work`, which calls the operations above, and then `done` once its position is safe. The
  // caller waits for neither disk nor network.
  virtual void Submit(absl::AnyInvocable<void(Position&)> work, Callback<absl::Status> done) = 0;

  [[nodiscard]] virtual Stats stats() const = 0;

  // Null unless the store is local.
  [[nodiscard]] virtual Engine* engine() { return nullptr; }
};

// When something that starts at `now` ends. `ttl` may be `kNever`.
constexpr Millis DeadlineAfter(Millis now, Millis ttl) {
  return ttl == kNever ? kNever : now + ttl;
}

}  // namespace once::internal

#endif  // ONCE_STORE_BACKEND_H_
