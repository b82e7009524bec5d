// What a once:// store shares with its server, and what it does when the network lets it down.
// `served` is the server's own store, and `client` reaches it through a proxy.

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "remote/native.h"
#include "remote/proxy.h"
#include "remote/stores.h"

namespace once {
namespace {

using namespace std::chrono_literals;
using Fault = Proxy::Fault;
using Kind = Answer::Kind;

class Native : public testing::Test {
 protected:
  Store Reach(const RemoteOptions& options) { return Connect(proxy.url("once"), options).value(); }

  std::optional<RequestInfo> Stored() {
    return served.requests().Inspect(request.scope, request.key).value();
  }

  // Loses the reply to `text`, and keeps the server away until `client` has given up.
  void FailAt(const char* text) {
    client = Reach({.timeout = 300ms});
    proxy.Strike(text, Fault::kLoseReply, [this] { proxy.set_down(true); });
  }

  // Brings the server back, and returns whether `repaired` comes true.
  bool Recover(const std::function<bool()>& repaired) {
    proxy.set_down(false);
    return ComesTrue(repaired);
  }

  Store served = Store::InMemory({.max_memory_bytes = 4 << 20, .unknown_request_lifetime = 24h});
  Server server = Server::Start(served, {.port = 0, .io_threads = 1}).value();
  Proxy proxy{server.port()};
  Store client = Reach({.timeout = kPatience});
  Request request = {.scope = "ann", .key = "order-7", .fingerprint = "5 apples", .lease = 1h};
};

TEST_F(Native, EveryKindOfEntryIsTheServersOwn) {
  EXPECT_EQ(Show(served.tokens().Consume(client.tokens().Issue("ann", 1h).value(), "ann")), "won");
  EXPECT_EQ(Show(client.keys().Claim("key", "mine", 1h)), "won");
  EXPECT_EQ(served.keys().Get("key").value(), "mine");
  const Version version = served.records().Create("record", "v").value();
  EXPECT_EQ(client.records().Get("record").value().value().version, version);
  const Lease lease = client.locks().Acquire("job", 1h).value();
  EXPECT_EQ(Show(served.locks().Acquire("job", 1h)), "refused");

  request.note = "a note";
  ASSERT_TRUE(client.requests().Begin(request).guard.has_value());
  ASSERT_TRUE(ComesTrue([&] { return served.stats().unknown_requests == 1; }));
  const RequestInfo ours = client.requests().ListUnknown("0").value().requests.at(0);
  const RequestInfo theirs = Stored().value();
  EXPECT_EQ(std::tie(ours.scope, ours.key, ours.state, ours.fence, ours.note),
            std::tie(theirs.scope, theirs.key, theirs.state, theirs.fence, theirs.note));
  EXPECT_LT(std::chrono::abs(ours.started - theirs.started), 1s);

  const Stats stats = client.stats();
  EXPECT_EQ(
      std::tie(stats.consumed, stats.keys, stats.records, stats.locks, stats.unknown_requests),
      std::tuple(1U, 1U, 1U, 1U, 1U));
  EXPECT_EQ(stats.max_memory_bytes, 4 << 20);
}

TEST_F(Native, ADeadlineIsRemovedFromAnyKeyThatIsThere) {
  EXPECT_EQ(Show(client.keys().Expire("key", kForever)), "refused");
  ASSERT_TRUE(served.keys().Put("key", "value", 1h).ok());
  EXPECT_EQ(Show(client.keys().Expire("key", kForever)), "won");
  EXPECT_EQ(Show(client.keys().Expire("key", kForever)), "won");
}

TEST_F(Native, AResponseThatIsMissingOrTooLargeIsLeftOut) {
  const std::string large(Request::kMaxResponseBytes + 1, 'r');
  for (const std::optional<std::string_view> response :
       {std::optional<std::string_view>(), {large}}) {
    request.key = response ? "large" : "missing";
    EXPECT_EQ(Show(client.requests().Begin(request).guard.value().Complete(response)), "won");
    const Answer retry = client.requests().Begin(request).answer;
    EXPECT_EQ(retry.kind, Kind::kReplayed);
    EXPECT_FALSE(retry.response.has_value());
  }
}

TEST_F(Native, AFullServerSaysSo) {
  for (int n = 0; served.keys().Claim(std::to_string(n), 1h).won();) ++n;
  EXPECT_TRUE(absl::IsResourceExhausted(client.requests().Begin(request).answer.status));
  EXPECT_TRUE(absl::IsResourceExhausted(client.stats().write_status));
}

TEST_F(Native, TheLifetimeOfUnknownRequestsMustBeTheServers) {
  EXPECT_TRUE(Connect(proxy.url("once"), {.unknown_request_lifetime = 24h}).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(
      Connect(proxy.url("once"), {.unknown_request_lifetime = 1h}).status()));
}

TEST_F(Native, AWriteThatCouldWinTwiceIsNotResent) {
  const Token token = served.tokens().Issue("ann", 1h).value();
  const auto lost = [&](const char* command, const std::function<absl::Status()>& call) {
    proxy.Strike(command, Fault::kLoseReply);
    EXPECT_TRUE(InDoubt(call())) << command;
    EXPECT_EQ(proxy.matches(), 1) << command;
  };
  lost("ONCE.CONSUME", [&] { return client.tokens().Consume(token, "ann").status(); });
  lost("ONCE.CONSUME",
       [&] { return client.tokens().ConsumeMany({{token, token}}, "ann")[1].status(); });
  lost("ONCE.REVOKE", [&] { return client.tokens().Revoke(token).status(); });
  lost("SET", [&] { return client.keys().Claim("key", 1h).status(); });
  lost("SET", [&] { return client.keys().Put("key", "value"); });
  lost("GETDEL", [&] { return client.keys().GetAndDelete("key").status(); });
  lost("CREATE", [&] { return client.records().Create("record", "v").status(); });
}

TEST_F(Native, RequestsAndLocksFindOutWhatBecameOfALostCall) {
  request.issued = true;
  for (const Fault fault : {Fault::kLoseReply, Fault::kLoseCommand}) {
    const auto lose = [&](const char* command) { proxy.Strike(command, fault); };
    lose("ONCE.ISSUE");
    request.key = client.tokens().Issue("ann", 1h).value().ToString();
    RequestGuard released = client.requests().Begin(request).guard.value();
    lose("ONCE.RELEASE");
    EXPECT_EQ(Show(released.Release()), "won");
    lose("ONCE.BEGIN");
    RequestGuard guard = client.requests().Begin(request).guard.value();
    EXPECT_EQ(guard.fence(), Stored().value().fence);
    lose("ONCE.RENEW");
    EXPECT_EQ(Show(guard.Renew(1h)), "won");
    lose("ONCE.COMPLETE");
    EXPECT_EQ(Show(guard.Complete("paid")), "won");
    EXPECT_EQ(proxy.matches(), 2);
    EXPECT_EQ(Stored().value().response, "paid");

    lose("ONCE.LOCK.ACQUIRE");
    Lease lease = client.locks().Acquire("job", 1h).value();
    lose("ONCE.LOCK.RELEASE");
    const Outcome freed = lease.Release();
    EXPECT_TRUE(fault == Fault::kLoseReply ? InDoubt(freed.status()) : freed.won()) << Show(freed);
    EXPECT_GT(served.locks().Acquire("job", 1h).value().fence(), lease.fence());
  }
}

TEST_F(Native, ABeginWhoseLeaseEndedWhileTheServerWasAwayStartsAgain) {
  request.lease = kBrief;
  proxy.Strike("ONCE.BEGIN", Fault::kLoseReply, [this] { proxy.set_down(true); });
  std::future<Admission> begun =
      std::async(std::launch::async, [&] { return client.requests().Begin(request); });
  EXPECT_TRUE(ComesTrue([&] { return served.stats().unknown_requests == 1; }));
  proxy.set_down(false);
  EXPECT_EQ(Show(begun.get().guard.value().Complete("paid")), "won");
}

TEST_F(Native, AResentBeginLeavesAnotherAttemptUnknown) {
  ASSERT_TRUE(served.requests().Begin(request).guard.has_value());
  proxy.Strike("ONCE.BEGIN", Fault::kLoseReply);
  EXPECT_EQ(client.requests().Begin(request).answer.kind, Kind::kUnknown);
  EXPECT_EQ(Stored().value().state, RequestInfo::State::kUnknown);
}

TEST_F(Native, ABeginThatFailedIsReleasedOnceTheServerAnswers) {
  FailAt("ONCE.BEGIN");
  ASSERT_TRUE(InDoubt(client.requests().Begin(request).answer.status));
  ASSERT_TRUE(Stored().has_value());
  EXPECT_TRUE(Recover([&] { return !Stored(); }));
}

TEST_F(Native, ATakeoverThatFailedLeavesTheRequestUnknown) {
  ASSERT_TRUE(served.requests().Begin(request).guard.has_value());
  request.takeover = true;
  FailAt("TAKEOVER");
  ASSERT_TRUE(InDoubt(client.requests().Begin(request).answer.status));
  ASSERT_EQ(Stored().value().state, RequestInfo::State::kRunning);
  EXPECT_TRUE(Recover([&] { return Stored().value().state == RequestInfo::State::kUnknown; }));
}

TEST_F(Native, AFailedBeginThatHadNothingToTakeOverIsReleased) {
  request.takeover = true;
  FailAt("ONCE.BEGIN");
  ASSERT_TRUE(InDoubt(client.requests().Begin(request).answer.status));
  ASSERT_TRUE(Recover([&] {
    const std::optional<RequestInfo> stored = Stored();
    return !stored || stored->state != RequestInfo::State::kRunning;
  }));
  EXPECT_FALSE(Stored().has_value());
}

TEST_F(Native, ATakeoverFindsOutWhatBecameOfEachLostCall) {
  request.takeover = true;
  ASSERT_TRUE(served.requests().Begin(request).guard.has_value());
  for (const char* lost : {"ONCE.BEGIN", "TAKEOVER"}) {
    proxy.Strike(lost, Fault::kLoseReply);
    const RequestGuard guard = client.requests().Begin(request).guard.value();
    EXPECT_EQ(guard.fence(), Stored().value().fence) << lost;
    request.wait = kPatience;  // The guard is abandoned in the background.
  }
}

TEST_F(Native, ALockThatFailedIsReleasedOnceTheServerAnswers) {
  FailAt("ONCE.LOCK.ACQUIRE");
  ASSERT_TRUE(InDoubt(client.locks().Acquire("job", 1h).status()));
  EXPECT_TRUE(absl::IsUnavailable(client.stats().write_status));
  ASSERT_TRUE(served.locks().Acquire("job", 1h).refused());
  EXPECT_TRUE(Recover([&] { return served.locks().Acquire("job", 1h).won(); }));
}

TEST_F(Native, AForkedChildFailsAndLeavesTheParentsConnectionsAlone) {
  const Token token = client.tokens().Issue("ann", 1h).value();
  const pid_t child = fork();
  if (child == 0)
    _exit(absl::IsFailedPrecondition(client.tokens().Consume(token, "ann").status()) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(Show(client.tokens().Consume(token, "ann")), "won");
}

// A store whose connections each get the next of `scripts`: all that a server says after the
// greeting, before it hangs up.
class Scripted {
 public:
  // A script that says nothing, and does not hang up.
  static constexpr char kSilence[] = "";

  explicit Scripted(std::vector<std::string> scripts, const RemoteOptions& options = {},
                    std::chrono::milliseconds wait = 0ms)
      : scripts_(std::move(scripts)),
        store_(Store(remote::MakeNativeBackend([this, wait] { return Dial(wait); }, options))) {}
  ~Scripted() {
    store_.reset();
    for (const int end : ends_) close(end);
  }

  [[nodiscard]] Tokens tokens() const { return store_->tokens(); }

  // Another thread may play the server of the first connection with these.
  void AwaitOnTheFirst(std::string_view command) const {
    first_.wait(-1);
    std::string heard;
    for (char byte = 0; !heard.ends_with(command) && read(first_, &byte, 1) == 1;) heard += byte;
  }
  void SayOnTheFirst(std::string_view text) const {
    send(first_, text.data(), text.size(), MSG_NOSIGNAL);
  }

 private:
  absl::StatusOr<int> Dial(std::chrono::milliseconds wait) {
    if (ends_.size() == scripts_.size()) return absl::UnavailableError("nobody is there");
    std::this_thread::sleep_for(wait);
    std::array<int, 2> pair{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()), 0);
    const std::string said = "*2\r\n+version\r\n+any\r\n" + scripts_[ends_.size()];
    EXPECT_EQ(write(pair[1], said.data(), said.size()), std::ssize(said));
    if (scripts_[ends_.size()] != kSilence) shutdown(pair[1], SHUT_WR);
    ends_.push_back(pair[1]);
    first_ = ends_.front();
    first_.notify_all();
    return pair[0];
  }

  std::vector<std::string> scripts_;
  std::vector<int> ends_;
  std::atomic<int> first_ = -1;
  std::optional<Store> store_;
};

TEST(NativeChannel, WhatAClosingServerLeftUnansweredIsSentAgain) {
  const Scripted server({":1\r\n-CLOSING\r\n", "-CLOSING\r\n", ":0\r\n"});
  const std::vector<Outcome> outcomes = server.tokens().ConsumeMany(std::vector<Token>(3), "ann");
  EXPECT_EQ(Show(outcomes[0]), "won");
  EXPECT_EQ(Show(outcomes[1]), "refused");
  EXPECT_TRUE(InDoubt(outcomes[2].status()));
  EXPECT_EQ(Show(server.tokens().Consume(Token(), "ann")), "UNAVAILABLE: nobody is there");
}

TEST(NativeChannel, AFailedSyncOrAnOddReplyIsNeverAWin) {
  EXPECT_TRUE(InDoubt(Scripted({"-IOERR\r\n"}).tokens().Consume(Token(), "ann").status()));
  for (const char* reply : {":2\r\n", "*0\r\n", "+yes\r\n", "?\r\n"}) {
    EXPECT_TRUE(Scripted({reply}).tokens().Consume(Token(), "ann").error()) << reply;
  }
}

TEST(NativeChannel, TimeSpentDiallingCountsAgainstNoCall) {
  const Scripted server({"-CLOSING\r\n", ":1\r\n:1\r\n:1\r\n:1\r\n:1\r\n:1\r\n"},
                        {.timeout = 300ms, .max_connections = 1}, 350ms);
  EXPECT_EQ(CountWinners([&] { return server.tokens().Consume(Token(), "ann").won(); }), 6);
}

// A signal whose handler outlasts the timeout stands for SIGSTOP, which interrupts a read likewise.
TEST(NativeChannel, ACallerThatWasStoppedHeedsWhatCameMeanwhile) {
  static constexpr auto kTimeout = 400ms;
  const auto before = std::signal(SIGUSR1, [](int) { poll(nullptr, 0, kTimeout.count()); });
  for (const std::string_view came : {":1\r\n", "-CLOSING\r\n"}) {
    Scripted server({Scripted::kSilence, ":1\r\n"}, {.timeout = kTimeout});
    const std::jthread stopper([&, caller = pthread_self()] {
      server.AwaitOnTheFirst("ONCE.CONSUME");
      OutlastBrief();
      pthread_kill(caller, SIGUSR1);
      OutlastBrief();
      server.SayOnTheFirst(came);
    });
    EXPECT_EQ(Show(server.tokens().Consume(Token(), "ann")), "won") << came;
  }
  std::signal(SIGUSR1, before);
}

}  // namespace
}  // namespace once
