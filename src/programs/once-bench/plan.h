// What one run of once-bench does, and what comes of it.

#ifndef ONCE_PROGRAMS_BENCH_PLAN_H_
#define ONCE_PROGRAMS_BENCH_PLAN_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "once/options.h"

namespace once::bench {

// Latencies, to within 2%, in constant space. Each power of two has 64 bins.
class Histogram {
 public:
  void Add(std::uint64_t nanos) {
    const auto shift = static_cast<unsigned>(std::bit_width(nanos / (2 * kBins)));
    ++counts_[shift * kBins + (nanos >> shift)];
  }

  void Merge(const Histogram& other) {
    for (std::size_t bin = 0; bin < counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
  }

  // The nanoseconds within which `share` of the samples fell.
  [[nodiscard]] std::uint64_t Quantile(double share) const {
    double left = share * static_cast<double>(std::reduce(counts_.begin(), counts_.end()));
    std::size_t bin = 0;
    while ((left -= static_cast<double>(counts_[bin])) > 0) ++bin;
    const std::size_t shift = bin < kBins ? 0 : bin / kBins - 1;
    return ((bin - shift * kBins + 1) << shift) - 1;
  }

 private:
  static constexpr std::size_t kBins = 64;

  std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(59 * kBins);
};

// Replaces all but printable ASCII, so that another program's text cannot steer a terminal or upset
// the columns.
inline std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

// What a store is. Each member is printable ASCII.
struct Label {
  std::string name;
  std::string version;
  std::string durability;
  std::string address;  // The URL without its login. It is empty for the linked-in store.
};

inline const std::size_t kDefaultShards = Options().shards;

struct Plan {
  std::string url;  // Empty for the linked-in store. It may hold a password, so never show it.
  bool durable = false;
  std::string dir = ".";
  std::size_t shards = kDefaultShards;  // A power of two.

  std::size_t threads = 1;
  bool pin = false;
  std::size_t live = 100'000;
  std::size_t pipeline = 1;
  double seconds = 2;
  double rate = 0;  // Operations a second over all threads. Zero is a closed loop.

  // Weights of the three kinds of step.
  double spend = 1;
  double miss = 0;
  double claim = 0;
  double duplicates = 0;  // The share of spends that go for another thread's token.
  double zipf = 0;        // Zero is uniform.
};

struct Result {
  double seconds = 0;
  std::vector<std::uint64_t> operations;  // By thread.
  std::uint64_t won = 0;
  std::uint64_t refused = 0;
  std::uint64_t wrong = 0;  // Tokens and claims with no winner or more than one.
  Histogram latency;
  // A server may not report these.
  std::optional<std::uint64_t> contentions;
  std::optional<std::uint64_t> memory_bytes;
};

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_PLAN_H_
