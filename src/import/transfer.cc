#include "import/transfer.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <vector>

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

bool Copyable(const Entry& entry) {
  return entry.type == Entry::Type::kString || entry.type == Entry::Type::kHash;
}

bool Same(const Entry& a, const Entry& b, int64_t slack_ms) {
  if (!Copyable(a) && !Copyable(b)) return true;
  if (a.type != b.type) {
    const bool expired = a.type == Entry::Type::kAbsent || b.type == Entry::Type::kAbsent;
    const int64_t ttl_ms = Copyable(a) ? a.ttl_ms : b.ttl_ms;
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
    const std::vector<Entry> entries = from_.Read(keys);
    to_.Write(keys, entries);
    longest_journey_ms_ = std::max(longest_journey_ms_, MillisSince(start));
    return std::ranges::count_if(entries, Copyable);
  });
}

int64_t Transfer::Verify(const char* step, Server& scanned) {
  return Walk(step, scanned, [&](Keys keys) {
    const Clock::time_point start = Clock::now();
    const std::vector<Entry> copies = to_.Read(keys);
    const std::vector<Entry> originals = from_.Read(keys);
    const int64_t slack_ms = kClockSlackMs + longest_journey_ms_ + MillisSince(start);
    int64_t differences = 0;
    for (size_t i = 0; i < keys.size(); ++i)
      differences += !Same(originals[i], copies[i], slack_ms);
    return differences;
  });
}

}  // namespace once::importer
