// Writes metrics in Prometheus's text format. Every name gets the prefix "once_".

#ifndef ONCE_API_METRICS_PAGE_H_
#define ONCE_API_METRICS_PAGE_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace once::internal {

inline std::string Seconds(std::chrono::duration<double> time) {
  return absl::StrFormat("%.12g", time.count());
}

class MetricsPage {
 public:
  // Prometheus's convention: a counter's name ends in _total.
  void Add(const char* name, const absl::AlphaNum& value, const char* help) {
    Declare(name, absl::EndsWith(name, "_total") ? "counter" : "gauge", help);
    Sample(name, value);
  }

  // `within[i]` of the `count` durations were at most `bounds[i]`.
  void AddHistogram(const char* name, std::span<const std::chrono::microseconds> bounds,
                    std::span<const std::uint64_t> within, std::uint64_t count,
                    std::chrono::duration<double> sum, const char* help) {
    Declare(name, "histogram", help);
    // The counts may have been read one by one, and a histogram must never step down.
    std::uint64_t so_far = 0;
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      so_far = std::max(so_far, within[i]);
      Sample(absl::StrCat(name, R"(_bucket{le=")", Seconds(bounds[i]), R"("})"), so_far);
    }
    so_far = std::max(so_far, count);
    Sample(absl::StrCat(name, R"(_bucket{le="+Inf"})"), so_far);
    Sample(absl::StrCat(name, "_sum"), Seconds(sum));
    Sample(absl::StrCat(name, "_count"), so_far);
  }

  void Declare(const char* name, const char* type, const char* help) {
    absl::StrAppend(&text_, "# HELP once_", name, " ", help, "\n# TYPE once_", name, " ", type,
                    "\n");
  }

  void Sample(const std::string& series, const absl::AlphaNum& value) {
    absl::StrAppend(&text_, "once_", series, " ", value, "\n");
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace once::internal

#endif  // ONCE_API_METRICS_PAGE_H_
