#include "import/transfer.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>

#include "import/report.h"
#include "store/spaces.h"

namespace once::importer {
namespace {

using Clock = std::chrono::steady_clock;

// For clocks that tick coarsely, or at slightly different rates.
constexpr int64_t kClockSlackMs = 1000;

int64_t MillisSince(Clock::time_point start) {
  return std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - start).count();
}

bool Same(const Entry& a, const Entry& b, int64_t slack_ms) {
  if (!a.copyable() && !b.copyable()) return true;
  if (a.type != b.type) {
    const bool expired = a.type == Entry::Type::kAbsent || b.type == Entry::Type::kAbsent;
    const int64_t ttl_ms = a.copyable() ? a.ttl_ms : b.ttl_ms;
    return expired && ttl_ms != Entry::kNoTtl && ttl_ms <= slack_ms;
  }
  return a.value == b.value && a.fields == b.fields &&
         (a.ttl_ms == Entry::kNoTtl) == (b.ttl_ms == Entry::kNoTtl) &&
         std::abs(a.ttl_ms - b.ttl_ms) <= slack_ms;
}

}  // namespace

int64_t Transfer::Walk(const char* step, Server& scanned,
                       const std::function<int64_t(Keys)>& count) {
  Progress progress(step, expected_keys_);
  int64_t sum = 0;
  for (const auto& [database, line] : scanned.Databases()) {
    if (database >= internal::kDatabases) break;
    from_.Select(database);
    to_.Select(database);
    scanned.Scan([&](Keys keys) {
      sum += count(keys);
      progress.Add(std::ssize(keys));
    });
  }
  return sum;
}

int64_t Transfer::Copy() {
  return Walk("copying", from_, [&](Keys keys) {
    const Clock::time_point start = Clock::now();
    int64_t copied = 0;
    from_.StartReading(keys);
    for (const std::string& key : keys) {
      const Entry entry = from_.NextEntry();
      if (!entry.copyable()) continue;
      to_.Write(key, entry);
      ++copied;
    }
    to_.FinishWriting();
    longest_journey_ms_ = std::max(longest_journey_ms_, MillisSince(start));
    return copied;
  });
}

int64_t Transfer::Verify(const char* step, Server& scanned) {
  return Walk(step, scanned, [&](Keys keys) {
    const Clock::time_point start = Clock::now();
    to_.StartReading(keys);
    from_.StartReading(keys);
    int64_t differences = 0;
    for (size_t i = 0; i < keys.size(); ++i) {
      const Entry copy = to_.NextEntry();
      const Entry original = from_.NextEntry();
      const int64_t slack_ms = kClockSlackMs + longest_journey_ms_ + MillisSince(start);
      differences += !Same(original, copy, slack_ms);
    }
    return differences;
  });
}

}  // namespace once::importer
