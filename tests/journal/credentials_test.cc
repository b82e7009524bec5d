// Tickets and codes through crashes, restarts, a full disk and salvage.

#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <string>
#include <utility>

#include "crash_simulation.h"
#include "once/recovery.h"
#include "support/credentials.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

// A refusal may have written too: it counts a failure, or voids a chain.
absl::Status Answered(const Outcome& outcome) {
  return outcome.error() ? outcome.status() : absl::OkStatus();
}

TEST(Crash, TicketsAreAsAnswered) {
  // The newest ticket of a few chains, and the one before. A crash may have taken any of them back.
  std::array<std::pair<std::string, std::string>, 4> chains;
  const auto workload = [&](const Store& store, const Contents&, std::mt19937_64& random) {
    const std::string subject = std::to_string(random() % 3);
    const auto ttl = (1 + random() % 5000) * 1ms;
    auto& chain = chains[random() % chains.size()];
    return Action{[=, &chain, &tickets = store.tickets(), choice = random() % 10](Position&) {
      auto& [newest, before] = chain;
      if (choice == 0) return tickets.RevokeAll(subject);
      if (choice == 1) return Answered(tickets.Redeem("p", newest));
      if (choice == 2) return Answered(tickets.Rotate("p", before, ttl));
      if (choice <= 5) {
        auto issued = tickets.Issue("p", subject, ttl, {.payload = "x", .replace = choice == 3});
        if (issued.ok()) newest = *issued;
        return issued.status();
      }
      Redemption next = tickets.Rotate("p", newest, ttl, 100ms);
      if (next.won()) before = std::exchange(newest, std::move(next.value().successor));
      return Answered(next);
    }};
  };
  EXPECT_EQ(SimulateCrashes({.workload = workload}), absl::OkStatus());
}

TEST(Crash, CodesAndTheirFailuresAreAsAnswered) {
  std::array<std::string, 6> issued;
  const auto workload = [&](const Store& store, const Contents&, std::mt19937_64& random) {
    const std::size_t index = random() % issued.size();
    const CodeOptions options = {
        .ttl = (1 + random() % 2000) * 1ms, .attempts = 3, .resend = 0s, .lockout = 1ms};
    return Action{
        [=, &code = issued[index], &codes = store.codes(), choice = random() % 4](Position&) {
          const std::string subject = std::to_string(index);
          if (choice < 2) return Answered(codes.Verify("p", subject, choice == 0 ? code : "x"));
          IssuedCode fresh = codes.Issue("p", subject, options);
          if (fresh.won()) code = std::move(fresh.value());
          return Answered(fresh);
        }};
  };
  EXPECT_EQ(SimulateCrashes({.workload = workload}), absl::OkStatus());
}

TEST(DurableCredentials, OutliveARestartThoughNoFileHoldsThem) {
  const FakeTime time;
  SimulatedDisk disk;
  std::string first;
  std::string second;
  std::string code;
  {
    const Store store = OpenOn(disk, Miniature(time)).value();
    first = store.tickets().Issue("p", "ann", 1h).value();
    second = store.tickets().Rotate("p", first, 1h).value().successor;
    code = store.codes().Issue("p", "ann", {.digits = 12}).value();
    ASSERT_TRUE(store.codes().Verify("p", "ann", "").wrong());
  }
  for (const auto& [name, bytes] : disk.files()) {
    for (const std::string& secret : {first, second, code}) {
      for (std::size_t at = 0; at + 8 <= secret.size(); ++at) {
        EXPECT_EQ(bytes.find(secret.substr(at, 8)), std::string::npos) << name;
      }
    }
  }
  const Store store = OpenOn(disk, Miniature(time)).value();
  EXPECT_EQ(Words(store.tickets().Rotate("p", first, 1h)), "won ann  " + second);
  EXPECT_EQ(Words(store.codes().Verify("p", "ann", "")), "wrong 3");
  EXPECT_EQ(Words(store.codes().Verify("p", "ann", code)), "won");
}

TEST(DurableCredentials, AFullDiskStillCountsFailuresSpendsAndRevokes) {
  const FakeTime time;
  SimulatedDisk disk;
  const Store store = OpenOn(disk, Miniature(time)).value();
  const std::string redeemed = store.tickets().Issue("p", "ann", 1h).value();
  const std::string revoked = store.tickets().Issue("p", "ann", 1h).value();
  ASSERT_TRUE(store.codes().Issue("p", "ann").won());
  disk.set_capacity(disk.used_bytes());
  while (store.tickets().Issue("p", "bob", 1h).ok()) {
  }
  EXPECT_EQ(Words(store.codes().Verify("p", "ann", "")), "wrong 4");
  EXPECT_EQ(Words(store.tickets().Redeem("p", redeemed)), "won ann ");
  EXPECT_EQ(store.tickets().RevokeAll("ann"), absl::OkStatus());
  EXPECT_FALSE(store.tickets().Peek("p", revoked).valid());
}

// Flips a bit of every copy of `text` that has been written since the folder was `intact`.
void Damage(const ScratchFolder& folder, SimulatedDisk::Files intact, std::string_view text) {
  SimulatedDisk::Files files = folder.Read();
  for (auto& [name, bytes] : files) {
    for (std::size_t at = 0; (at = bytes.find(text, at)) != std::string::npos; ++at) {
      if (intact[name].find(text, at) != at) bytes[at] ^= 1;
    }
  }
  folder.Write(files);
}

TEST(DurableCredentials, SalvageRevivesNoTicketAndGivesBackNoAttempt) {
  const ScratchFolder folder;
  std::string spent;
  std::string revoked;
  std::string later;
  std::string guessed_at;
  {
    const Store store = Store::Open(folder.path()).value();
    spent = store.tickets().Issue("p", "unreadable", 1h).value();
    revoked = store.tickets().Issue("unreadable", "bob", 1h).value();
    guessed_at = store.codes().Issue("unreadable", "ann").value();
    ASSERT_TRUE(store.codes().Issue("p", "cat").won());
  }
  const SimulatedDisk::Files intact = folder.Read();
  {
    const Store store = Store::Open(folder.path()).value();
    ASSERT_TRUE(store.tickets().Redeem("p", spent).won());
    ASSERT_TRUE(store.tickets().Revoke("unreadable", "bob").ok());
    ASSERT_TRUE(store.codes().Verify("unreadable", "ann", "").wrong());
    later = store.tickets().Issue("p", "cat", 1h).value();
    ASSERT_TRUE(store.codes().Verify("p", "cat", "").wrong());
  }
  Damage(folder, intact, "unreadable");
  ASSERT_FALSE(SalvageStore(folder.path()).value().damage.empty());

  const Store store = Store::Open(folder.path()).value();
  EXPECT_EQ(Words(store.tickets().Redeem("p", spent)), "invalid");
  EXPECT_EQ(Words(store.tickets().Redeem("unreadable", revoked)), "invalid");
  EXPECT_EQ(Words(store.tickets().Redeem("p", later)), "won cat ");
  const Verification locked = store.codes().Verify("unreadable", "ann", guessed_at);
  EXPECT_GT(locked.wait(), 10min);
  EXPECT_LE(locked.wait(), 15min);
  EXPECT_EQ(Words(store.codes().Verify("p", "cat", "")), "wrong 3");
}

}  // namespace
}  // namespace once::internal
