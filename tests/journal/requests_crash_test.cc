#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "crash_simulation.h"
#include "rules/request_name.h"
#include "rules/requests.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

// A guard is of no use after a crash, so these two call the rules as the ONCE.* commands do.

Action Begin(const Store& store, const std::string& key, bool issued, std::mt19937_64& random) {
  const auto lease = (1 + random() % 300) * 1ms;
  const auto keep = (1 + random() % 5000) * 1ms;
  const bool takeover = random() % 2 == 0;
  return {[=, &store, attempt = std::to_string(random())](Position& position) {
    const Request request{.scope = "alice",
                          .key = key,
                          .fingerprint = "f",
                          .lease = lease,
                          .keep = keep,
                          .issued = issued,
                          .takeover = takeover};
    RequestRules rules(kNever);
    const auto rule = [&](const Current& current) {
      EXPECT_GT(current.fence, RequestEntry::Decode(current.value).header.fence);
      Opening opening;
      return rules.Begin(current, request, attempt, opening);
    };
    const std::optional<IssuedToken> token = IssuedTokenOf(request);
    return store.backend().UpdateRequest(RequestName(request.scope, key).text(),
                                         token ? &*token : nullptr, rule, position);
  }};
}

// Acts as the request's holder or as an operator.
Action Continue(const Store& store, const std::string& name, std::mt19937_64& random) {
  const std::string response(random() % 8 == 0 ? 6000 : 40, 'r');
  return {[=, &store, choice = random() % 7](Position& position) {
    RequestRules rules(kNever);
    const auto rule = [&](const Current& current) {
      const RequestEntry entry = RequestEntry::Decode(current.value);
      if (!entry.open()) return Change::Keep();
      switch (choice) {
        case 0:
          return rules.Release(current, entry.attempt);
        case 1:
          return rules.Renew(current, entry.attempt, 500);
        case 2:
          return rules.Abandon(current, entry.attempt);
        case 3:
          return rules.Resolve(current, entry.header.fence, response);
        case 4:
          return rules.Resolve(current, entry.header.fence, std::nullopt);
        default:
          return rules.Complete(current, entry.attempt, response);
      }
    };
    return store.backend().UpdateRequest(name, nullptr, rule, position);
  }};
}

Action RequestsAndTokens(const Store& store, const Contents& contents, std::mt19937_64& random) {
  const Millis now = EngineOf(store).clock().Now();
  const auto unknown = std::ranges::count_if(contents, [now](const auto& item) {
    return item.first.first == kRequestSpace &&
           RequestEntry::Decode(item.second.value).UnknownAt(now);
  });
  EXPECT_EQ(store.stats().unknown_requests, unknown);

  const std::uint64_t choice = contents.empty() ? 0 : random() % 8;
  if (choice == 0) {
    return {[&store](Position&) { return store.tokens().Issue("alice", 5s).status(); }};
  }
  if (choice == 1) return Begin(store, std::to_string(random() % 4), false, random);
  const auto place = static_cast<std::ptrdiff_t>(random() % contents.size());
  const auto& [space, name] = std::next(contents.begin(), place)->first;
  if (space == kTokenSpace) {
    return Begin(store, Token(Load<Token::Bytes>(name.data())).ToString(), true, random);
  }
  if (choice >= 4) return Continue(store, name, random);
  return Begin(store, std::string(SplitRequestName(name).key), TokenOfRequest(name).has_value(),
               random);
}

// Records never expire, so some keys that do are written among them.
Action RecordWrites(const Store& store, const Contents& contents, std::mt19937_64& random) {
  static const StateMachine light("red", {{"red", "green"}, {"green", "red"}});
  const std::string key = std::to_string(random() % 3);
  const Records& records = store.records();
  const std::uint64_t choice = random() % 4;
  if (choice == 0) return {[=, &store](Position&) { return store.keys().Put(key, "v", 300ms); }};
  if (!contents.contains({kRecordSpace, key})) {
    return {[=](Position&) { return MustWin(records.Create(key, light)); }};
  }
  return {[=, value = std::to_string(random())](Position&) {
    const absl::StatusOr<std::optional<Record>> found = records.Get(key);
    if (!found.ok()) return found.status();
    const Record& seen = found->value();
    if (choice == 1) return MustWin(records.Erase(key, seen.version));
    if (choice == 2)
      return MustWin(records.Move(key, light, seen.state == "red" ? "green" : "red"));
    const auto updated = records.Update(key, seen.version, value);
    if (updated.won()) {
      EXPECT_GT(updated.value(), seen.version);
    }
    return MustWin(updated);
  }};
}

TEST(Crash, RequestsAndTheirTokensAreAsAnswered) {
  EXPECT_EQ(SimulateCrashes({.workload = RequestsAndTokens}), absl::OkStatus());
}

TEST(Crash, LocksAreAsAnswered) {
  // Some have lapsed, and some are of an earlier store.
  std::array<std::optional<Lease>, 3> leases;
  const auto workload = [&](const Store& store, const Contents& contents, std::mt19937_64& random) {
    const std::size_t index = random() % leases.size();
    const std::string name = std::to_string(index);
    const auto duration = (1 + random() % 1000) * 1ms;
    const bool held = contents.contains({kLockSpace, name});
    return Action{[=, &store, &lease = leases[index], renew = random() % 2 == 0](Position&) {
      OutcomeOf<Lease> lock = store.locks().Acquire(name, duration);
      if (lock.error()) return lock.status();
      EXPECT_EQ(lock.refused(), held);
      if (lock.won()) {
        lease = std::move(lock).value();
      } else if (lease) {
        const Outcome outcome = renew ? lease->Renew(duration) : lease->Release();
        if (absl::IsUnavailable(outcome.status())) return outcome.status();
        if (!outcome.won()) return absl::AbortedError("not renewed or released");
      }
      return absl::OkStatus();
    }};
  };
  EXPECT_EQ(SimulateCrashes({.workload = workload}), absl::OkStatus());
}

TEST(Crash, RecordsAreAsAnswered) {
  EXPECT_EQ(SimulateCrashes({.workload = RecordWrites}), absl::OkStatus());
}

}  // namespace
}  // namespace once::internal
