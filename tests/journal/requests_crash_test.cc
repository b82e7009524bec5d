#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "crash_simulation.h"
#include "store/request_name.h"
#include "store/request_rules.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

// A guard is of no use after a crash, so this calls the rules as the ONCE.* commands do.
void Update(const Store& store, std::string_view name, Rule rule,
            const std::optional<IssuedToken>& issued = std::nullopt) {
  Position position = 0;
  EXPECT_EQ(store.backend().UpdateRequest(name, issued ? &*issued : nullptr, rule, position),
            absl::OkStatus());
  EXPECT_EQ(store.backend().Wait(position), absl::OkStatus());
}

void Begin(const Store& store, const std::string& key, bool issued, std::mt19937_64& random) {
  const Request request{.scope = "alice",
                        .key = key,
                        .fingerprint = "f",
                        .lease = (1 + random() % 300) * 1ms,
                        .keep = (1 + random() % 5000) * 1ms,
                        .issued = issued,
                        .takeover = random() % 2 == 0};
  const std::string attempt = std::to_string(random());
  RequestRules rules(kNever);
  const auto rule = [&](const Current& current) {
    EXPECT_GT(current.fence, RequestEntry::Decode(current.value).header.fence);
    Opening opening;
    return rules.Begin(current, request, attempt, opening);
  };
  Update(store, RequestName(request.scope, key).text(), rule, IssuedTokenOf(request));
}

// Acts as the request's holder or as an operator.
void Continue(const Store& store, std::string_view name, std::mt19937_64& random) {
  const std::string response(random() % 8 == 0 ? 6000 : 40, 'r');
  RequestRules rules(kNever);
  Update(store, name, [&](const Current& current) {
    const RequestEntry entry = RequestEntry::Decode(current.value);
    if (!entry.open()) return Change::Keep();
    switch (random() % 6) {
      case 0:
        return rules.Complete(current, entry.attempt, response);
      case 1:
        return rules.Release(current, entry.attempt);
      case 2:
        return rules.Renew(current, entry.attempt, 500);
      case 3:
        return rules.Abandon(current, entry.attempt);
      case 4:
        return rules.Resolve(current, entry.header.fence, response);
      default:
        return rules.Resolve(current, entry.header.fence, std::nullopt);
    }
  });
}

Answered RequestsAndTokens(const Store& store, const Contents& contents, std::mt19937_64& random) {
  const Millis now = EngineOf(store).clock().Now();
  const auto unknown = std::ranges::count_if(contents, [now](const auto& item) {
    return item.first.first == kRequestSpace &&
           RequestEntry::Decode(item.second.value).UnknownAt(now);
  });
  EXPECT_EQ(store.stats().unknown_requests, unknown);

  const std::uint64_t choice = contents.empty() ? 0 : random() % 8;
  if (choice == 0) {
    EXPECT_TRUE(store.tokens().Issue("alice", 5s).ok());
  } else if (choice == 1) {
    Begin(store, std::to_string(random() % 4), false, random);
  } else {
    const auto place = static_cast<std::ptrdiff_t>(random() % contents.size());
    const auto& [space, name] = std::next(contents.begin(), place)->first;
    if (space == kTokenSpace) {
      Begin(store, Token(Load<Token::Bytes>(name.data())).ToString(), true, random);
    } else if (choice < 4) {
      Begin(store, std::string(SplitRequestName(name).key), TokenOfRequest(name).has_value(),
            random);
    } else {
      Continue(store, name, random);
    }
  }
  return Answered::kYes;
}

Answered RecordWrites(const Store& store, const Contents& /*contents*/, std::mt19937_64& random) {
  const StateMachine light("red", {{"red", "green"}, {"green", "red"}});
  const std::string key = std::to_string(random() % 3);
  const Records records = store.records();
  const std::optional<Record> seen = records.Get(key).value();
  if (!seen) {
    EXPECT_TRUE(records.Create(key, light).won());
  } else if (const std::uint64_t choice = random() % 3; choice == 0) {
    EXPECT_GT(records.Update(key, seen->version, std::to_string(random())).value(), seen->version);
  } else if (choice == 1) {
    EXPECT_TRUE(records.Move(key, light, seen->state == "red" ? "green" : "red").won());
  } else {
    EXPECT_TRUE(records.Erase(key, seen->version).won());
  }
  return Answered::kYes;
}

TEST(Crash, RequestsAndTheirTokensAreAsAnswered) {
  EXPECT_EQ(SimulateCrashes(RequestsAndTokens, CrashesWanted() / 4), absl::OkStatus());
}

TEST(Crash, LocksAreAsAnswered) {
  std::map<std::string, Lease> leases;  // Some have lapsed, and some are of an earlier store.
  const auto workload = [&](const Store& store, const Contents& contents, std::mt19937_64& random) {
    const std::string name = std::to_string(random() % 3);
    const auto duration = (1 + random() % 1000) * 1ms;
    const bool held = contents.contains({kLockSpace, name});
    if (OutcomeOf<Lease> lock = store.locks().Acquire(name, duration); lock.won()) {
      EXPECT_FALSE(held);
      leases.insert_or_assign(name, std::move(lock).value());
    } else {
      EXPECT_TRUE(held && lock.refused());
      Lease& lease = leases.at(name);
      static_cast<void>(random() % 2 == 0 ? lease.Renew(duration) : lease.Release());
    }
    return Answered::kYes;
  };
  EXPECT_EQ(SimulateCrashes(workload, CrashesWanted() / 8), absl::OkStatus());
}

TEST(Crash, RecordsAreAsAnswered) {
  EXPECT_EQ(SimulateCrashes(RecordWrites, CrashesWanted() / 8), absl::OkStatus());
}

}  // namespace
}  // namespace once::internal
