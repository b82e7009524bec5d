#include "engine/token_draws.h"

#include <algorithm>

#include "base/prefetch.h"
#include "base/random.h"

namespace once::internal {

void TokenDraws::Refill(Table& table) {
  if (kept_ != 0 && guard_->forked()) kept_ = 0;
  guard_.emplace();
  RandomPool& pool = RandomPool::OfThisThread();
  // A quarter of a table's slots are vacant, so this soon ends.
  while ((kept_ & kFirstBatch) == 0) {
    std::copy_n(&tokens_[kBatch], kBatch, tokens_.begin());
    std::uint64_t kept = kept_ >> kBatch;
    std::array<Rows::Site, kBatch> homes;
    for (std::size_t i = 0; i < kBatch; ++i) {
      const Token token = AsToken(pool.Next());
      tokens_[kBatch + i] = token;
      homes[i] = table.SpotOf(table.codec().MakeRandomKey(&token).hash).home;
      PrefetchToWrite(*homes[i].summary);
    }
    // A branch on whether a bucket is full would often be mispredicted. So a dropped token is
    // prefetched for too, but at this object, which is in the cache already.
    for (std::size_t i = 0; i < kBatch; ++i) {
      const Summary::Lanes vacant = homes[i].summary->vacant();
      kept |= std::uint64_t{static_cast<bool>(vacant)} << (kBatch + i);
      const std::array<const void*, 2> wanted = {this,
                                                 &vacant.WithLast().FirstIn(*homes[i].bucket)};
      PrefetchToWrite(*static_cast<const char*>(wanted[static_cast<bool>(vacant)]));
    }
    kept_ = kept;
  }
}

}  // namespace once::internal
