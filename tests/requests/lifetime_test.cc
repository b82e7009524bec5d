// What outlives what: temporaries, parts of a store, and callbacks whose store has gone.

#include <unistd.h>

#include <filesystem>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

#include "requests/fixture.h"
#include "support/failing_allocations.h"

namespace once {
namespace {

using LifetimeTest = StoreFixture;

TEST_F(LifetimeTest, ARequestMadeFromTemporariesKeepsItsTexts) {
  for (const std::size_t size : {0UL, 30UL, Text::kInlineBytes - 1, Text::kInlineBytes, 4000UL}) {
    const std::string stem(size, 'e');
    std::vector<Request> requests;
    for (int id = 0; id < 5; ++id) {
      const std::string local = "user" + std::to_string(id % 2);
      const Request named{.scope = local, .key = stem + std::to_string(id), .fingerprint = ""};
      requests.push_back(named);
      requests.back().note = (stem + "!").c_str();  // NOLINT(bugprone-dangling-handle)
    }
    for (int id = 0; id < 5; ++id) {
      EXPECT_EQ(requests[id].key, stem + std::to_string(id));
      EXPECT_EQ(requests[id].note, stem + "!");
      EXPECT_EQ(Charge(requests[id]).kind, Kind::kRan);
    }
  }
}

TEST(TextTest, ItIsWrittenAndReadLikeAStringView) {
  static constexpr Request kConstant{.scope = "alice", .key = "order-7", .fingerprint = {"ab", 1}};
  Request request = kConstant;
  const std::string_view other = "other";
  EXPECT_EQ(std::string(request.scope), "alice");
  EXPECT_EQ(request.fingerprint.size(), 1);
  EXPECT_EQ(request.note.empty() ? request.key : other, "order-7");
  EXPECT_EQ((std::ostringstream() << request.key).str(), "order-7");
  for (const std::string& text : {std::string("short"), std::string(500, 'x') + "y"}) {
    request.key = text;
    request.key = request.key.substr(1);
    request.key.remove_prefix(1);
    request.note = {other.begin(), other.end()};
    request.note.swap(request.key);
    request.key = {};
    const Request moved = std::move(request);
    request = kConstant;
    EXPECT_EQ(moved.note, text.substr(2));
    EXPECT_TRUE(moved.key.empty());
  }
}

TEST(TextTest, ARequestOfOrdinarySizeAllocatesNothing) {
  const std::string digest(64, 'f');
  const testing::FailingAllocations failing(0);
  const Request request{.scope = digest, .key = digest, .fingerprint = digest, .note = digest};
  EXPECT_EQ(Request(request).key.size(), 64);
}

TEST(PartTest, APartOfATemporaryStoreKeepsItOpen) {
  const auto open = [] { return absl::StatusOr<Store>(Store::InMemory()); };
  const auto tokens = open().value().tokens();
  const auto keys = open()->keys();  // NOLINT(performance-unnecessary-copy-initialization)
  const auto& records = open().value().records();
  auto&& locks = (*open()).locks();
  const auto requests = [] {
    const Store local = Store::InMemory();
    return local.requests();
  }();
  EXPECT_TRUE(tokens.Consume(tokens.Issue("alice", 1min).value(), "alice").won());
  EXPECT_TRUE(keys.Claim("k", 1min).won());
  EXPECT_TRUE(records.Create("k", "v").won());
  EXPECT_TRUE(locks.Acquire("k", 1min).won());
  EXPECT_TRUE(requests.Begin({"alice", "k", "f"}).guard);
  EXPECT_TRUE(open().value().tokens().Issue("alice", 1min).ok());
}

TEST_F(LifetimeTest, TheStoreClosesWithItsLastPart) {
  Lease lease = store.locks().Acquire("job", 10s).value();
  std::optional<Keys> keys = store.keys();
  Reopen({});
  EXPECT_TRUE(lease.Renew(10s).won());
  keys.reset();
  EXPECT_TRUE(absl::IsFailedPrecondition(lease.Renew(10s).status()));
}

TEST_F(LifetimeTest, WhatIsReadFromATemporaryResultOutlivesIt) {
  static_assert(std::is_same_v<decltype(Token().bytes()), Token::Bytes>);
  const Lease& lease = store.locks().Acquire("job", 10s).value();
  const auto refused = store.locks().Acquire("job", 10s);
  const auto message = refused.status().message();
  const absl::Status reuse = absl::AbortedError("another");
  EXPECT_EQ(message, "refused");
  EXPECT_GT(lease.fence(), 0);
}

TEST(ClosingTest, AWaitIsCancelledWhenAnEarlierCallbackOfItsBatchDropsTheStore) {
  const std::string folder = ::testing::TempDir() + "once-closing-" + std::to_string(getpid());
  std::optional<Store> last = Store::Open(folder, {.shards = 1}).value();
  const Lease held = last->locks().Acquire("job", 1h).value();
  const RequestGuard running = last->requests().Begin({"alice", "k", "f"}).guard.value();

  // While the store's thread is held up, the next callbacks gather into one batch.
  std::promise<void> entered;
  std::promise<void> gathered;
  for (bool at_once = true; std::exchange(at_once, false);) {
    last->keys().Put("k", "v", kForever, [&, caller = gettid()](const absl::Status&) {
      if (gettid() == caller) return static_cast<void>(at_once = true);
      entered.set_value();
      gathered.get_future().wait();
    });
  }
  entered.get_future().wait();
  std::future<OutcomeOf<Lease>> waiter;
  std::future<Admission> duplicate;
  last->keys().Put("k", "w", kForever,
                   [owner = last](const absl::Status&) mutable { owner.reset(); });
  last->locks().Acquire("job", 1h, 1h, Into(waiter));
  last->requests().Begin({.scope = "alice", .key = "k", .fingerprint = "f", .wait = 1h},
                         Into(duplicate));
  last.reset();
  gathered.set_value();
  EXPECT_TRUE(absl::IsCancelled(waiter.get().status()));
  EXPECT_TRUE(absl::IsCancelled(duplicate.get().answer.status));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace once
