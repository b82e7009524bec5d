// Latencies, to within 2%, in constant space.

#ifndef ONCE_PROGRAMS_BENCH_HISTOGRAM_H_
#define ONCE_PROGRAMS_BENCH_HISTOGRAM_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace once::bench {

// Each power of two has 64 bins.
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

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_HISTOGRAM_H_
