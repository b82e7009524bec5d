// What once-bench measures: the linked-in store, or a server. Failures throw.

#ifndef ONCE_PROGRAMS_BENCH_TARGET_H_
#define ONCE_PROGRAMS_BENCH_TARGET_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/must.h"
#include "once/token.h"
#include "programs/once-bench/plan.h"

namespace once::bench {

// One thread's way in. A call sends all of its tokens together, and appends an answer for each.
class Client {
 public:
  virtual ~Client() = default;

  virtual void Issue(std::span<Token> tokens) = 0;
  virtual void Consume(std::span<const Token> tokens, std::vector<bool>& won) = 0;
  // Keys named after the tokens.
  virtual void Claim(std::span<const Token> names, std::vector<bool>& won) = 0;
  virtual void Erase(std::span<const Token> names, std::vector<bool>& won) = 0;
};

class Target {
 public:
  virtual ~Target() = default;

  virtual std::unique_ptr<Client> NewClient() = 0;
  virtual std::optional<std::uint64_t> Contentions() = 0;
  virtual std::optional<std::uint64_t> MemoryBytes() = 0;
};

std::unique_ptr<Target> MakeTarget(const Plan& plan);

// Nothing expires during a run, and an interrupted one leaves nothing for long.
inline std::chrono::seconds TtlOf(const Plan& plan) {
  return std::chrono::hours(1) + std::chrono::seconds(static_cast<std::int64_t>(plan.seconds));
}

using internal::Must;

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_TARGET_H_
