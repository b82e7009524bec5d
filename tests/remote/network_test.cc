// What a remote store does when the network lets it down. `store` is a second client, which
// reaches the same server directly.

#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "remote/guesses.h"
#include "remote/proxy.h"
#include "remote/stores.h"
#include "remote/stream.h"
#include "remote/url.h"

namespace once {
namespace {

using namespace std::chrono_literals;
using Fault = Proxy::Fault;

// Words that only a compare-and-swap has.
constexpr char kPut[] = "\r\nput\r\n";
constexpr char kErase[] = "\r\nerase\r\n";

class Network : public StoreTest {
 protected:
  Network() {
    // Loads the scripts, so that what gets lost is never a mere NOSCRIPT.
    EXPECT_TRUE(store->tokens().Consume(Issue(), "ann").won());
    EXPECT_TRUE(store->tokens().ConsumeMany({{Issue(), Issue()}}, "ann")[1].won());
    EXPECT_TRUE(store->keys().Put("warm", "up").ok());
  }

  Proxy proxy{remote::ParseUrl(url())->address.port};
  Store client = Connect(proxy.url(), options).value();
  Request request = {.scope = "ann", .key = "order-7", .fingerprint = "5 apples", .lease = 1h};
};
INSTANTIATE_TEST_SUITE_P(Each, Network, testing::ValuesIn(RemoteStores()));

TEST_P(Network, ALostReplyToAConsumeIsAnErrorAndIsNotResent) {
  const Token token = Issue();
  proxy.Strike(token.ToString(), Fault::kLoseReply);
  const Outcome outcome = client.tokens().Consume(token, "ann");
  EXPECT_TRUE(InDoubt(outcome.status())) << Show(outcome);
  EXPECT_EQ(proxy.matches(), 1);
  EXPECT_EQ(Show(client.tokens().Consume(token, "ann")), "refused");
}

TEST_P(Network, EveryOtherKindOfWriteIsAnErrorToo) {
  proxy.Strike("claimed", Fault::kLoseReply);
  EXPECT_TRUE(InDoubt(client.keys().Claim("claimed", 1h).status()));
  proxy.Strike(kErase, Fault::kLoseReply);
  EXPECT_TRUE(InDoubt(client.keys().GetAndDelete("claimed").status()));
  proxy.Strike(kPut, Fault::kLoseCommand);
  EXPECT_TRUE(InDoubt(client.records().Create("record", "v").status()));
  EXPECT_EQ(store->records().Get("record").value(), std::nullopt);
  proxy.Strike("ann", Fault::kLoseReply);
  EXPECT_TRUE(InDoubt(client.tokens().Issue("ann", 1h).status()));
  proxy.Strike("ann", Fault::kLoseReply);
  for (const Outcome& outcome : client.tokens().ConsumeMany({{Issue(), Issue()}}, "ann")) {
    EXPECT_TRUE(InDoubt(outcome.status()));
  }
}

TEST_P(Network, AReadIsRepeated) {
  proxy.Strike("warm", Fault::kLoseReply);
  EXPECT_EQ(client.keys().Get("warm").value(), "up");
  EXPECT_EQ(proxy.matches(), 2);
}

TEST_P(Network, ARequestIsSettledByItsAttempt) {
  request.issued = true;
  for (const Fault fault : {Fault::kLoseReply, Fault::kLoseCommand}) {
    const std::string token = Issue().ToString();
    request.key = token;
    proxy.Strike(kPut, fault);
    const Answer answer = client.requests().Run(request, [&] {
      EXPECT_GE(proxy.matches(), 1);
      proxy.Strike(kPut, fault);
      return Report::Done("paid");
    });
    EXPECT_GE(proxy.matches(), 1);
    EXPECT_EQ(answer.kind, Answer::Kind::kRan) << answer.status;
    EXPECT_EQ(store->requests().Begin(request).answer.response, "paid");
  }
}

TEST_P(Network, ALostBeginDoesNotTakeAnotherAttemptForItsOwn) {
  std::optional<Admission> other;
  proxy.Strike(kPut, Fault::kLoseCommand, [&] { other.emplace(store->requests().Begin(request)); });
  const Admission mine = client.requests().Begin(request);
  EXPECT_FALSE(mine.guard.has_value());
  EXPECT_EQ(mine.answer.kind, Answer::Kind::kRunning);
  proxy.HangUp();
  EXPECT_EQ(Show(other.value().guard.value().Complete("paid")), "won");
}

// `client` loses the server in the middle of a write, and gives up before the server is back.
class Outage : public Network {
 protected:
  Outage() {
    options.timeout = 300ms;
    client = Connect(proxy.url(), options).value();
  }

  void FailAt(const char* text, Fault fault) {
    proxy.Strike(text, fault, [this] { proxy.set_down(true); });
  }

  // Brings the server back, and returns whether `repaired` comes true.
  bool Recover(const std::function<bool()>& repaired) {
    proxy.set_down(false);
    return ComesTrue(repaired);
  }

  std::optional<RequestInfo> Stored() {
    return store->requests().Inspect(request.scope, request.key).value();
  }

  // Makes the request one with a token. Its begin reads first, so no wrong guess can turn it down.
  void IssueKey() {
    key = Issue().ToString();
    request.key = key;
    request.issued = true;
  }

  std::string key;
};
INSTANTIATE_TEST_SUITE_P(Each, Outage, testing::ValuesIn(RemoteStores()));

TEST_P(Outage, ABeginThatWasAppliedButFailedIsReleasedOnceTheServerAnswers) {
  IssueKey();
  FailAt(kPut, Fault::kLoseReply);
  ASSERT_TRUE(InDoubt(client.requests().Begin(request).answer.status));
  ASSERT_TRUE(Stored().has_value());
  ASSERT_TRUE(Recover([&] { return !Stored(); }));
  EXPECT_TRUE(store->requests().Begin(request).guard.has_value());
}

TEST_P(Outage, AFailedTakeoverLeavesTheEarlierAttemptUnknown) {
  IssueKey();
  request.lease = kBrief;
  RequestGuard first = store->requests().Begin(request).guard.value();
  OutlastBrief();
  request.lease = 1h;
  request.takeover = true;
  FailAt(kPut, Fault::kLoseReply);
  ASSERT_TRUE(InDoubt(client.requests().Begin(request).answer.status));
  ASSERT_GT(Stored().value().fence, first.fence());
  ASSERT_TRUE(Recover([&] { return Stored().value().fence == first.fence(); }));
  EXPECT_EQ(Stored().value().state, RequestInfo::State::kUnknown);
}

TEST_P(Outage, ABeginThatArrivesAfterItWasTakenBackDoesNothing) {
  IssueKey();
  FailAt(kPut, Fault::kLoseCommand);
  ASSERT_TRUE(InDoubt(client.requests().Begin(request).answer.status));
  const std::string late = proxy.struck();
  proxy.set_down(false);
  client = *store;  // Closing the store finishes its repairs.

  auto stream = remote::Stream::Open(remote::ParseUrl(url())->address, kPatience, nullptr);
  ASSERT_TRUE(stream.value().Write(late).ok());
  std::array<char, 1> reply{};
  ASSERT_TRUE(stream->Read(reply).ok());
  EXPECT_EQ(Stored(), std::nullopt);
}

TEST_P(Outage, ABeginWhoseLeaseEndedBeforeItWasAnsweredIsReleased) {
  IssueKey();
  request.lease = 1ms;
  proxy.Strike(kPut, Fault::kLoseReply, [&] { OutlastBrief(); });
  ASSERT_TRUE(InDoubt(client.requests().Begin(request).answer.status));
  EXPECT_TRUE(Recover([&] { return !Stored(); }));
}

TEST_P(Outage, AReleaseThatFailedIsRepeatedOnceTheServerAnswers) {
  RequestGuard guard = client.requests().Begin(request).guard.value();
  proxy.set_down(true);
  ASSERT_TRUE(guard.Release().error());
  EXPECT_TRUE(Recover([&] { return !Stored(); }));
}

TEST_P(Outage, ACompletionThatFailedIsRepeatedOnceTheServerAnswers) {
  RequestGuard guard = client.requests().Begin(request).guard.value();
  proxy.set_down(true);
  ASSERT_TRUE(guard.Complete("paid").error());
  EXPECT_TRUE(Recover([&] { return Stored().value().response == "paid"; }));
}

TEST_P(Outage, ALockThatWasTakenButFailedIsReleasedOnceTheServerAnswers) {
  FailAt(kPut, Fault::kLoseReply);
  ASSERT_TRUE(InDoubt(client.locks().Acquire("job", 1h).status()));
  ASSERT_TRUE(store->locks().Acquire("job", 1h).refused());
  EXPECT_TRUE(Recover([&] { return store->locks().Acquire("job", 1h).won(); }));
}

TEST_P(Network, AReleasedRequestGivesBackATokenThatCanBeRevoked) {
  const Token token = Issue();
  const std::string key = token.ToString();
  request.key = key;
  request.issued = true;
  for (int n = 0; n < 2; ++n) {
    ASSERT_EQ(Show(client.requests().Begin(request).guard.value().Release()), "won");
  }
  EXPECT_EQ(Show(client.tokens().Revoke(token)), "won");
  EXPECT_EQ(client.requests().Begin(request).answer.kind, Answer::Kind::kInvalid);
}

// A clone of a virtual machine starts with a copy of each thread's pool of random bytes.
TEST_P(Network, ClonesOfAProcessDrawDifferentTokensAttemptsAndSecrets) {
  internal::RandomPool& pool = internal::RandomPool::OfThisThread();
  pool.Next();  // Fills the pool.
  const internal::RandomPool image = pool;
  const Token token = Issue();
  const Admission begun = store->requests().Begin(request);
  Lease lease = store->locks().Acquire("job", kBrief).value();
  OutlastBrief();

  pool = image;
  EXPECT_NE(client.tokens().Issue("ann", 1h).value(), token);
  EXPECT_FALSE(client.requests().Begin(request).guard.has_value());
  const Lease next = client.locks().Acquire("job", 1h).value();
  EXPECT_EQ(Show(lease.Release()), "refused");
}

TEST_P(Network, AFenceReadBeforeAnotherHolderCameAndWentIsNotUsed) {
  std::atomic<std::uint64_t> between = 0;
  proxy.Strike(kPut, Fault::kNone, [&] {
    Lease lease = store->locks().Acquire("job", 1h).value();
    between = lease.fence();
    EXPECT_TRUE(lease.Release().won());
  });
  const Lease lease = client.locks().Acquire("job", 1h).value();
  EXPECT_GT(between, 0);
  EXPECT_GT(lease.fence(), between);
}

TEST_P(Network, EachStepOfARequestOrALockCanTakeOneRoundTrip) {
  // A guess that is slow on its way is turned down, so a busy machine needs several tries.
  const auto give_up = std::chrono::steady_clock::now() + kPatience;
  for (int n = 0; proxy.matches() != 5; ++n) {
    ASSERT_LT(std::chrono::steady_clock::now(), give_up) << proxy.matches();
    const std::string name = std::to_string(n);
    request.key = name;
    proxy.Strike("test[*]", Fault::kNone);  // Every command has the key prefix.
    ASSERT_TRUE(client.requests().Begin(request).guard.value().Complete("paid").won());
    ASSERT_EQ(client.requests().Begin(request).answer.response, "paid");
    ASSERT_TRUE(client.locks().Acquire(name, 1h).value().Release().won());
  }
}

TEST_P(Network, WhatAClientRemembersIsNeverItsAnswer) {
  const Version first = client.records().Create("order", "unpaid").value();
  const Version second = store->records().Update("order", first, "paid").value();
  EXPECT_TRUE(client.records().Update("order", first, "void").refused());
  ASSERT_TRUE(store->records().Erase("order", second).won());
  EXPECT_EQ(client.records().Get("order").value(), std::nullopt);

  ASSERT_TRUE(client.keys().Put("key", "value", 1h).ok());
  ASSERT_TRUE(store->keys().Expire("key", kBrief).won());
  static_cast<void>(client.keys().CompareAndSwap("key", "value", "next"));
  OutlastBrief();
  EXPECT_EQ(store->keys().Get("key").value(), std::nullopt);
}

TEST_P(Network, ARequestThatAnOperatorResolvedRefusesItsHolderAndReplays) {
  request.lease = kBrief;
  RequestGuard guard = client.requests().Begin(request).guard.value();
  OutlastBrief();
  ASSERT_TRUE(store->requests().ResolveAsDone("ann", "order-7", guard.fence(), "by hand").won());
  EXPECT_EQ(Show(guard.Complete("late")), "refused");
  EXPECT_EQ(client.requests().Begin(request).answer.response, "by hand");
  request.fingerprint = "6 apples";
  EXPECT_EQ(client.requests().Begin(request).answer.kind, Answer::Kind::kMismatch);
}

TEST_P(Network, AGuessedTimeThatArrivesLateIsNotUsed) {
  ASSERT_EQ(client.keys().Get("warm").value(), "up");  // Tells it the time.
  std::atomic<std::uint64_t> meanwhile = 0;
  proxy.Strike("EVAL", Fault::kNone, [&] {
    OutlastBrief();
    meanwhile = store->records().Create("clock", "").value();
  });
  const Version version = client.records().Create("order", "").value();
  EXPECT_GT(version + 10'000, meanwhile);  // Both are about the time in microseconds.
}

// Records under different tags share no counter, so here only the clock orders their versions.
TEST_P(Network, AFenceIsNeverAheadOfTheServersClock) {
  for (int n = 0; n < 20; ++n) {
    const Store misled = Connect(proxy.url(), options).value();
    // A command that is slow on its way makes the server's clock seem further on than it is.
    proxy.Strike("EVAL", Fault::kNone, [] { std::this_thread::sleep_for(500us); });
    ASSERT_EQ(misled.keys().Get("warm").value(), "up");
    const Version first = misled.records().Create("a" + std::to_string(n), "").value();
    EXPECT_LT(first, store->records().Create("b" + std::to_string(n), "").value());
  }
}

TEST(RecentEntriesTest, AForkedChildDoesNotWaitForTheParentsThreads) {
  const auto recent = std::make_unique<remote::RecentEntries>();
  const auto note = [&] { recent->Note("key", {}, internal::Change::Put("value", 1)); };
  note();
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) note();
  });
  for (int n = 0; n < 30; ++n) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      std::string value;
      recent->Recall("key", 0, value);
      recent->Forget("key");
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

TEST(SpinTest, BacksOffFromASlowServerAndReturnsToAQuickOne) {
  remote::Spin spin;
  const auto count_spins = [&spin](bool ready) {
    int spins = 0;
    for (int wait = 0; wait < 5000; ++wait) {
      bool spun = false;
      const bool result = spin.Until([&] {
        spun = true;
        return ready;
      });
      EXPECT_EQ(result, spun && ready);
      if (spun) ++spins;
    }
    return spins;
  };
  EXPECT_LT(count_spins(false), 20);
  EXPECT_GT(count_spins(true), 3900);
}

TEST_P(Network, ASilentServerTimesOut) {
  options.timeout = 500ms;
  const Store impatient = Connect(proxy.url(), options).value();
  proxy.Strike("silent", Fault::kSwallow);
  const absl::Status status = impatient.keys().Claim("silent", 1h).status();
  EXPECT_TRUE(InDoubt(status)) << status;
  EXPECT_NE(status.message().find("no answer within 500 ms"), absl::string_view::npos) << status;
}

TEST_P(Network, AConnectionClosedWhileIdleCostsNoWrite) {
  proxy.HangUp();
  EXPECT_EQ(Show(client.tokens().Consume(Issue(), "ann")), "won");
}

TEST_P(Network, AHangUpDuringALargeWriteRaisesNoSignal) {
  proxy.Strike("large", Fault::kLoseCommand);
  EXPECT_TRUE(InDoubt(client.keys().Claim("large", std::string(32 << 20, 'x')).status()));
}

TEST_P(Network, ThreadsShareABoundedPool) {
  options.max_connections = 2;
  const int before = proxy.connections();
  const Store narrow = Connect(proxy.url(), options).value();
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(CountWinners([&] { return narrow.tokens().Issue("ann", 1h).ok(); }), 6);
  }
  EXPECT_LE(proxy.connections() - before, 2);
}

TEST_P(Network, ACallbackMayDropTheLastHandle) {
  options.max_connections = 1;
  std::optional<Store> last = Connect(proxy.url(), options).value();
  std::promise<void> queued;
  last->keys().Claim("first", 1h, [&](const Outcome&) {
    queued.get_future().wait();
    last.reset();
  });
  const auto second = Eventual<Outcome>([&](auto done) {
    last->keys().Claim("second", 1h, std::move(done));
    queued.set_value();
  });
  EXPECT_EQ(Show(second), "won");
}

TEST(FullOnceServer, RefusesNewRequestsAndFinishesThoseThatStarted) {
  const Store served = Store::InMemory({.max_memory_bytes = 1 << 20});
  const Server server = Server::Start(served, {.port = 0, .io_threads = 1}).value();
  const Store store =
      Connect("redis://127.0.0.1:" + std::to_string(server.port()), {.timeout = kPatience}).value();
  const auto order = [](std::string_view key) {
    return Request{.scope = "ann", .key = key, .fingerprint = "5 apples", .lease = 1h};
  };
  RequestGuard guard = store.requests().Begin(order("started")).guard.value();
  for (int n = 0; served.keys().Claim(std::to_string(n), 1h).won();) ++n;

  EXPECT_TRUE(absl::IsResourceExhausted(store.requests().Begin(order("new")).answer.status));
  EXPECT_EQ(Show(guard.Renew(2h)), "won");
  EXPECT_EQ(Show(guard.Complete(std::string(4096, 'r'))), "won");
  const Answer retry = store.requests().Begin(order("started")).answer;
  EXPECT_EQ(retry.kind, Answer::Kind::kReplayed);
  EXPECT_EQ(retry.response, std::nullopt);
}

TEST_P(Network, AForkedChildFailsAndLeavesTheParentsConnectionsAlone) {
  const Token token = Issue();
  ASSERT_TRUE(
      Eventual<Outcome>([&](auto done) { store->keys().Claim("k", 1h, std::move(done)); }).won());
  const pid_t child = fork();
  if (child == 0) {
    bool failed = absl::IsFailedPrecondition(store->tokens().Consume(token, "ann").status());
    store->tokens().Consume(token, "ann", [&](const Outcome& late) { failed &= late.error(); });
    store.reset();
    _exit(failed ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(Show(store->tokens().Consume(token, "ann")), "won");
}

}  // namespace
}  // namespace once
