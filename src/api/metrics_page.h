// Writes metrics in Prometheus's text format. Every name gets the prefix "once_".

#ifndef ONCE_API_METRICS_PAGE_H_
#define ONCE_API_METRICS_PAGE_H_

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace once::internal {

class MetricsPage {
 public:
  // Prometheus's convention: a counter's name ends in _total.
  void Add(const char* name, const absl::AlphaNum& value, const char* help) {
    Declare(name, absl::EndsWith(name, "_total") ? "counter" : "gauge", help);
    Sample(name, value);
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
