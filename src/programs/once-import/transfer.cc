#include "programs/once-import/transfer.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "rules/spaces.h"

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
  return a.value == b.value && a.members == b.members &&
         (a.ttl_ms == Entry::kNoTtl) == (b.ttl_ms == Entry::kNoTtl) &&
         std::abs(a.ttl_ms - b.ttl_ms) <= slack_ms;
}

}  // namespace

int64_t Transfer::WalkFrom(const char* step, const Count& count) {
  Progress progress(step, expected_keys_);
  int64_t sum = 0;
  for (auto& [address, server] : from_.servers()) sum += Walk(progress, server, count);
  return sum;
}

int64_t Transfer::Walk(Progress& progress, Server& scanned, const Count& count) {
  int64_t sum = 0;
  for (const auto& [database, line] : scanned.Databases()) {
    if (database >= internal::kDatabases) break;
    for (auto& [address, server] : from_.servers()) server.Select(database);
    to_.Select(database);
    scanned.Scan([&](Keys keys) {
      sum += count(scanned, keys);
      progress.Add(std::ssize(keys));
    });
  }
  return sum;
}

int64_t Transfer::Copy() {
  return WalkFrom("copying", [&](Server& from, Keys keys) {
    const Clock::time_point start = Clock::now();
    int64_t copied = 0;
    std::vector<Reading> readings = from.StartReading(keys);
    for (size_t i = 0; i < keys.size(); ++i) {
      // Writes that waited through a long read might find their connection closed as idle.
      if (!readings[i].whole()) to_.FinishWriting();
      const Entry entry = from.FinishReading(keys[i], std::move(readings[i]));
      if (!entry.copyable()) continue;
      to_.Write(keys[i], entry);
      ++copied;
    }
    to_.FinishWriting();
    longest_journey_ms_ = std::max(longest_journey_ms_, MillisSince(start));
    return copied;
  });
}

int64_t Transfer::VerifyKeysOfFrom() {
  return WalkFrom("verifying FROM's keys",
                  [&](Server& from, Keys keys) { return Compare(from, keys); });
}

int64_t Transfer::VerifyKeysOfTo() {
  Progress progress("verifying TO's keys", expected_keys_);
  return Walk(progress, to_, [&](Server&, Keys keys) {
    std::map<Server*, std::vector<std::string>> shares;
    for (const std::string& key : keys) shares[&from_.OwnerOf(key)].push_back(key);
    int64_t differences = 0;
    for (const auto& [from, share] : shares) differences += Compare(*from, share);
    return differences;
  });
}

int64_t Transfer::Compare(Server& from, Keys keys) {
  const Clock::time_point start = Clock::now();
  std::vector<Reading> copies = to_.StartReading(keys);
  std::vector<Reading> originals = from.StartReading(keys);
  int64_t differences = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Entry copy = to_.FinishReading(keys[i], std::move(copies[i]));
    const Entry original = from.FinishReading(keys[i], std::move(originals[i]));
    const int64_t slack_ms = kClockSlackMs + longest_journey_ms_ + MillisSince(start);
    differences += !Same(original, copy, slack_ms);
  }
  return differences;
}

}  // namespace once::importer
