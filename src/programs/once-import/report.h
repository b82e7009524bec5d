// What once-import tells its operator. Keys and values hold tokens, so it never names them.

#ifndef ONCE_PROGRAMS_IMPORT_REPORT_H_
#define ONCE_PROGRAMS_IMPORT_REPORT_H_

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "absl/strings/str_format.h"

namespace once::importer {

[[noreturn]] inline void Fail(const std::string& why) {
  std::fflush(stdout);
  absl::FPrintF(stderr, "once-import: %s\n", why);
  std::exit(1);
}

// Prints to standard error at most once a second.
class Progress {
 public:
  Progress(const char* step, int64_t expected_keys) : step_(step), expected_(expected_keys) {
    Print();
  }

  void Add(int64_t keys) {
    done_ += keys;
    if (std::chrono::steady_clock::now() - printed_ >= std::chrono::seconds(1)) Print();
  }

 private:
  void Print() {
    std::fflush(stdout);
    absl::FPrintF(stderr, "%s: %d of about %d keys\n", step_, done_, expected_);
    printed_ = std::chrono::steady_clock::now();
  }

  const char* step_;
  int64_t expected_;
  int64_t done_ = 0;
  std::chrono::steady_clock::time_point printed_;
};

}  // namespace once::importer

#endif  // ONCE_PROGRAMS_IMPORT_REPORT_H_
