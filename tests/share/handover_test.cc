// What becomes of the guests when their holder closes, dies, stops or forks.

#include <array>
#include <atomic>
#include <future>
#include <latch>
#include <optional>
#include <vector>

#include "absl/base/config.h"
#include "fixture.h"
#include "journal/folder.h"
#include "share/guest.h"
#include "share/venue.h"

namespace once::share {
namespace {

using enum absl::StatusCode;
using Handover = ShareTest;

constexpr std::chrono::milliseconds kShortTimeout = 300ms;

// A short timeout may pass on a busy machine, even with nothing wrong.
Store EnterImpatiently(const std::filesystem::path& folder) {
  absl::StatusOr<Store> store;
  Eventually([&] { return (store = Join(folder, {}, kShortTimeout)).ok(); });
  return store.value();
}

TEST_F(Handover, AnIdleGuestTakesOverAndServesTheNext) {
  std::atomic<int> recoveries = 0;
  std::optional<Store> holder = Enter();
  const Store guest = Enter({.on_event = [&](const StoreEvent& event) {
    if (event.kind == StoreEvent::kRecovered) ++recoveries;
  }});
  const Token token = Issue(*holder);
  holder.reset();
  ASSERT_TRUE(Eventually([&] { return Holds(guest); }));
  EXPECT_EQ(recoveries, 1);
  EXPECT_TRUE(Enter().tokens().Consume(token, "ann").won());
}

TEST_F(Handover, GuardsAndLeasesOutlastAKilledAndAClosedHolder) {
  Child first(Sharing());
  ASSERT_TRUE(first.Await());
  std::array<std::optional<Store>, 2> stores = {Enter(), Enter()};
  std::vector<RequestGuard> guards;
  std::vector<Lease> leases;
  for (const int i : {0, 1}) {
    guards.push_back(*stores[i]->requests().Begin(Order(std::to_string(i))).guard);
    leases.push_back(stores[i]->locks().Acquire(std::to_string(i), 1h).value());
  }

  first.Kill();
  for (const int i : {0, 1}) EXPECT_TRUE(guards[i].Renew(1h).won() && leases[i].Renew(1h).won());

  ASSERT_TRUE(Eventually([&] { return Holds(*stores[0]) || Holds(*stores[1]); }));
  const int last = Holds(*stores[0]) ? 1 : 0;
  stores[1 - last].reset();
  EXPECT_TRUE(guards[1 - last].Renew(1h).error());
  const Store& store = *stores[last];
  ASSERT_TRUE(Eventually([&] { return Holds(store); }));
  const std::string name = std::to_string(last);
  EXPECT_TRUE(guards[last].Complete("done").won());
  EXPECT_EQ(store.requests().Begin(Order(name)).answer.response, "done");
  EXPECT_TRUE(leases[last].Release().won());
  EXPECT_GT(store.locks().Acquire(name, 1h).value().fence(), leases[last].fence());
}

TEST_F(Handover, NoCallWithACallbackIsLostWhenBothClose) {
  constexpr int kTokens = 200;
  std::optional<Store> holder = Enter();
  std::optional<Store> guest = Enter();
  std::atomic<int> wins = 0;
  for (const Token& token :
       holder->tokens().IssueMany("ann", 1h, kTokens).value_or(std::vector<Token>())) {
    guest->tokens().Consume(token, "ann", [&](const Outcome& outcome) { wins += outcome.won(); });
  }
  holder.reset();
  guest.reset();
  EXPECT_EQ(wins, kTokens);
}

TEST_F(Handover, ACallbackMayCloseTheHolderOrAGuest) {
  const auto close_in_a_callback = [](std::optional<Store>& store) {
    std::latch returned(1);
    std::promise<void> closed;
    const std::thread::id caller = std::this_thread::get_id();
    store->tokens().Issue("ann", 1h, [&](const absl::StatusOr<Token>&) {
      if (std::this_thread::get_id() != caller) {
        returned.wait();
        store.reset();
      }
      closed.set_value();
    });
    returned.count_down();
    closed.get_future().wait();
    store.reset();
  };
  std::optional<Store> holder = Enter();
  const Store busy = Enter();
  std::optional<Store> guest = Enter();
  const std::jthread load([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(busy.tokens().Consume(Issue(busy), "ann").won());
  });
  close_in_a_callback(guest);
  close_in_a_callback(holder);
  EXPECT_TRUE(Eventually([&] { return Holds(busy); }));
}

TEST_F(Handover, OnlyATokenInFlightIsInDoubtAfterAKill) {
  Child holder(Sharing());
  ASSERT_TRUE(holder.Await());
  const Store guest = Enter();
  const Store idle = Enter();
  const Token sent = Issue(guest);
  const Token later = Issue(idle);
  holder.Stop();
  auto consumed =
      std::async(std::launch::async, [&] { return guest.tokens().Consume(sent, "ann"); });
  std::this_thread::sleep_for(50ms);
  auto begun = std::async(std::launch::async, [&] { return guest.requests().Begin(Order("a")); });
  std::this_thread::sleep_for(50ms);
  holder.Kill();

  // On a busy machine the consume may have been sent only after the kill.
  const Outcome outcome = consumed.get();
  EXPECT_TRUE(outcome.won() || Says(outcome.status(), kUnavailable, "may have happened"));
  EXPECT_TRUE(begun.get().guard.value().Complete("done").won());
  EXPECT_TRUE(idle.tokens().Consume(later, "ann").won());
}

TEST_F(Handover, AStoppedHolderGivesTimeoutsAndKeepsTheFolder) {
  Child holder(Sharing());
  ASSERT_TRUE(holder.Await());
  const Store guest = EnterImpatiently(folder);
  holder.Stop();
  EXPECT_EQ(guest.requests().Begin(Order("a")).answer.status.code(), kUnavailable);
  EXPECT_EQ(Join(folder, {}, kShortTimeout).status().code(), kUnavailable);
  EXPECT_FALSE(Holds(guest));

  // The begin that timed out is taken back, since its work never started.
  holder.Continue();
  EXPECT_TRUE(Eventually([&] { return guest.requests().Begin(Order("a")).guard.has_value(); }));
  EXPECT_FALSE(Holds(guest));
}

TEST_F(Handover, AGuestThatReadsNoRepliesCannotBlockAClose) {
  std::optional<Store> holder = Enter();
  const Store guest = Enter();
  ASSERT_TRUE(guest.keys().Claim("large", std::string(4 << 20, 'x'), 1h).won());
  const Descriptor deaf(DialHolder(folder).value());
  constexpr std::string_view kCommand = "GET large\r\n";
  ASSERT_EQ(write(deaf.get(), kCommand.data(), kCommand.size()), std::ssize(kCommand));
  char first = 0;
  ASSERT_EQ(read(deaf.get(), &first, 1), 1);
  holder.reset();
  EXPECT_TRUE(guest.keys().Claim("large", "", 1h).refused());
}

// Stands for a member that has the lock and is reading the journal.
class Recovery {
 public:
  explicit Recovery(const std::filesystem::path& folder)
      : venue_(Venue::Open(folder).value()),
        files_(
            journal::OpenFolder(folder, journal::Access::kWrite, journal::Use::kShared).value()) {
    EXPECT_TRUE(files_->Lock().ok());
  }

  void ProgressFor(std::chrono::milliseconds time) const {
    for (int step = 0; step < time / 10ms; ++step) {
      venue_->board().Post(journal::Topic::kProgress, step);
      std::this_thread::sleep_for(10ms);
    }
  }

 private:
  std::unique_ptr<Venue> venue_;
  std::unique_ptr<journal::Folder> files_;
};

TEST_F(Handover, GuestsWaitForAsLongAsARecoveryMakesProgress) {
  constexpr int kCallbacks = 100;  // More than there are threads or connections.
  Child guest([this](Child& self) {
    self.Await();
    const Store store = EnterImpatiently(folder);
    self.Pass();
    self.Await();
    const bool timed_out = Says(store.tokens().Issue("ann", 1h).status(), kUnavailable, "stopped");
    self.Pass();
    std::atomic<int> issued = 0;
    std::latch answered(kCallbacks);
    for (int i = 0; i < kCallbacks; ++i) {
      store.tokens().Issue("ann", 1h, [&](const absl::StatusOr<Token>& token) {
        // On a busy machine the timeout may pass after the recovery, while the guest is served.
        issued += token.ok() || !Says(token.status(), kUnavailable, "stopped");
        answered.count_down();
      });
    }
    std::this_thread::sleep_for(2 * kShortTimeout);
    const bool waited = !answered.try_wait() && issued == 0;
    self.Pass();
    answered.wait();
    return timed_out && waited && issued == kCallbacks;
  });
  std::optional<Store> holder = Enter();
  guest.Pass();
  ASSERT_TRUE(guest.Await());
  guest.Stop();
  holder.reset();
  std::optional<Recovery> recovery(folder);
  guest.Continue();
  guest.Pass();
  ASSERT_TRUE(guest.Await());
  auto waited = std::async(std::launch::async, [&] { return guest.Await(); });
  while (waited.wait_for(0s) != std::future_status::ready) recovery->ProgressFor(50ms);
  recovery.reset();
  EXPECT_TRUE(guest.Succeeded());
}

TEST_F(Handover, AHolderShowsItsProgress) {
  std::optional<Store> holder = Enter();
  const std::unique_ptr<Venue> venue = Venue::Open(folder).value();
  const std::optional<std::uint64_t> first = venue->board().Read(journal::Topic::kProgress);
  holder.reset();
  EXPECT_EQ(venue->board().Read(journal::Topic::kProgress), std::nullopt);
  holder = Enter();
  EXPECT_GT(venue->board().Read(journal::Topic::kProgress), first.value());
}

TEST_F(Handover, NobodyTakesOverAFolderThatHasLostItsStore) {
  Child holder(Sharing());
  ASSERT_TRUE(holder.Await());
  const Store guest = EnterImpatiently(folder);
  std::filesystem::rename(folder, root / "moved");
  std::filesystem::create_directory(folder);
  holder.Kill();
  EXPECT_TRUE(Eventually([&]() -> bool {
    return Says(guest.keys().Claim("a", "", 1h).status(), kUnavailable, "moved or replaced");
  }));
  EXPECT_TRUE(std::filesystem::is_empty(folder));

  std::filesystem::rename(root / "moved", folder);
  EXPECT_TRUE(Eventually([&] { return Holds(guest); }));
}

TEST_F(Handover, AForkedChildCanNeitherUseNorCloseItsParentsStore) {
  std::array<std::optional<Store>, 2> stores = {Enter(), Enter()};
  for (std::optional<Store>& store : stores) {
    const Token token = Issue(*store);
    OutcomeOf<Lease> lock = store->locks().Acquire("a", 1h);
    Child child([&](Child&) {
      const bool failed =
          store->tokens().Consume(token, "ann").status().code() == kFailedPrecondition &&
          lock.value().Release().error();
      stores = {};
      return failed;
    });
    EXPECT_TRUE(child.Succeeded());
    EXPECT_TRUE(stores[1]->tokens().Consume(token, "ann").won());
    EXPECT_TRUE(lock.value().Release().won());
  }
  EXPECT_TRUE(std::filesystem::exists(folder / "socket"));
}

TEST_F(Handover, AForkedChildDoesNotHideTheDeathOfItsParent) {
  Child holder([this](Child& self) {
    const Store store = Enter();
    self.Pass();
    self.Await();
    if (fork() == 0) {
      self.Pass();
      self.Await();  // Until the test ends.
      std::_Exit(EXIT_SUCCESS);
    }
    pause();
    return false;
  });
  ASSERT_TRUE(holder.Await());
  const Store guest = Enter();
  const Token token = Issue(guest);
  holder.Pass();
  ASSERT_TRUE(holder.Await());
  holder.Kill();
  EXPECT_TRUE(guest.tokens().Consume(token, "ann").won());
}

// ThreadSanitizer allows no new thread in the child of a process that has threads.
#ifndef ABSL_HAVE_THREAD_SANITIZER
TEST_F(Handover, AForkedChildMayShareTheFolderAnew) {
  std::optional<Store> parent = Enter();
  const Token token = Issue(*parent);
  Child child([&](Child& self) {
    const Store store = Enter();
    self.Pass();
    return self.Await() && store.tokens().Consume(token, "ann").won();
  });
  ASSERT_TRUE(child.Await());
  parent.reset();
  child.Pass();
  EXPECT_TRUE(child.Succeeded());
}
#endif

}  // namespace
}  // namespace once::share
