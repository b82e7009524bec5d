// Fresh tokens that will land in their home bucket, so that consuming one takes one cache miss.

#ifndef ONCE_ENGINE_TOKEN_DRAWS_H_
#define ONCE_ENGINE_TOKEN_DRAWS_H_

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "base/process.h"
#include "once/token.h"
#include "table/table.h"

namespace once::internal {

// A thread's random tokens, drawn a batch ahead of their use. Drawing a batch drops each token
// whose home bucket is full, and starts loading the slots that the others will take. Fewer than
// half are dropped, and which ones depends on the table's secret seeds, so a token is as hard to
// guess as ever, to within a bit. The draws do not survive a fork.
class TokenDraws {
 public:
  [[gnu::always_inline]] static TokenDraws& OfThisThread() {
    static constinit thread_local TokenDraws draws;
    return draws;
  }

  // The token's bucket may have filled since, or it may have been drawn for another table.
  [[gnu::always_inline]] Token Next(Table& table) {
    if ((kept_ & kFirstBatch) == 0 || guard_->forked()) [[unlikely]] {
      Refill(table);
    }
    const int first = std::countr_zero(kept_);
    kept_ &= kept_ - 1;
    return tokens_[static_cast<std::size_t>(first)];
  }

 private:
  static constexpr std::size_t kBatch = 32;
  static constexpr std::uint64_t kFirstBatch = (std::uint64_t{1} << kBatch) - 1;

  void Refill(Table& table);

  std::optional<ForkGuard> guard_;  // Set whenever `kept_` is not zero.
  std::uint64_t kept_ = 0;          // A bit for each of `tokens_` that is still to be used.
  std::array<Token, 2 * kBatch> tokens_;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_TOKEN_DRAWS_H_
