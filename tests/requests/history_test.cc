// Threads work on one request at once. Some order of their calls, which respects what finished
// before what began, must give the same results from a sequential model.

#include <algorithm>
#include <atomic>
#include <latch>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "requests/fixture.h"

namespace once {
namespace {

enum class Verb : std::uint8_t { kBegin, kTakeOver, kComplete, kRelease, kRenew, kDrop, kTick };
constexpr int kTickMs = 20;
constexpr int kLeaseMs = 30;

struct Call {
  Verb verb;
  std::string text;           // The fingerprint or the response.
  std::uint64_t attempt = 0;  // The fencing number that it holds or was given.
  std::string result{};
  int began = 0;
  int ended = 0;
};

struct Model {
  std::string Begin(const Call& call) {
    if (holder != 0 && fingerprint != call.text) return "mismatch";
    if (response) return "done " + *response;
    if (holder != 0 && lease_left >= 0) return "running";
    if (holder != 0 && call.verb != Verb::kTakeOver) return "unknown";
    if (call.attempt <= last_fence) return "started with an old fence";
    holder = last_fence = call.attempt;
    fingerprint = call.text;
    lease_left = kLeaseMs;
    return "started";
  }

  std::string Step(const Call& call) {
    const bool holds = holder == call.attempt;
    const bool runs = holds && !response && lease_left >= 0;
    switch (call.verb) {
      case Verb::kComplete:
        if (holds && !response) response = call.text;
        return holds ? "won" : "refused";
      case Verb::kRelease:
        if (!holds || response) return "refused";
        holder = 0;
        return "won";
      case Verb::kRenew:
        if (runs) lease_left = kLeaseMs;
        return runs ? "won" : "refused";
      case Verb::kDrop:
        if (runs) lease_left = -1;
        return "";
      case Verb::kTick:
        lease_left -= kTickMs;
        return "";
      default:
        return Begin(call);
    }
  }

  std::uint64_t holder = 0;
  std::uint64_t last_fence = 0;
  int lease_left = 0;
  std::string fingerprint;
  std::optional<std::string> response;
};

bool Explains(const Model& model, const std::vector<Call>& calls) {
  if (calls.empty()) return true;
  const int first_end = std::ranges::min(calls, {}, &Call::ended).ended;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    Model next = model;
    if (calls[i].began > first_end || next.Step(calls[i]) != calls[i].result) continue;
    std::vector<Call> rest = calls;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(i));
    if (Explains(next, rest)) return true;
  }
  return false;
}

class HistoryTest : public StoreFixture {
 protected:
  static std::string Name(const Outcome& outcome) {
    if (outcome.error()) return "error";
    return outcome.won() ? "won" : "refused";
  }

  std::string Begin(const std::string& key, Call& call, std::optional<RequestGuard>& guard) {
    Admission admission = store.requests().Begin({.scope = "alice",
                                                  .key = key,
                                                  .fingerprint = call.text,
                                                  .lease = std::chrono::milliseconds(kLeaseMs),
                                                  .takeover = call.verb == Verb::kTakeOver});
    guard = std::move(admission.guard);
    if (guard) call.attempt = guard->fence();
    if (guard) return "started";
    const Answer& answer = admission.answer;
    if (answer.kind == Kind::kReplayed) return "done " + answer.response.value();
    if (answer.kind == Kind::kRunning) return "running";
    if (answer.kind == Kind::kMismatch) return "mismatch";
    return answer.kind == Kind::kUnknown ? "unknown" : "error";
  }

  std::string Perform(const std::string& key, Call& call, std::optional<RequestGuard>& guard) {
    switch (call.verb) {
      case Verb::kComplete:
        return Name(guard->Complete(call.text));
      case Verb::kRelease:
        return Name(guard->Release());
      case Verb::kRenew:
        return Name(guard->Renew(std::chrono::milliseconds(kLeaseMs)));
      case Verb::kDrop:
        guard.reset();
        return "";
      case Verb::kTick:
        time.Advance(std::chrono::milliseconds(kTickMs));
        return "";
      default:
        return Begin(key, call, guard);
    }
  }

  // The guard is the caller's, since dropping it would be a call that the history lacks.
  std::vector<Call> Work(const std::string& key, unsigned seed,
                         std::optional<RequestGuard>& guard) {
    std::mt19937 random(seed);
    std::vector<Call> calls;
    for (int n = 0; n < 7; ++n) {
      Call call{.verb = static_cast<Verb>(guard ? 2 + random() % 4 : random() % 2),
                .text = random() % 8 == 0 ? "b" : "a",
                .attempt = guard ? guard->fence() : 0};
      if (random() % 3 == 0) call.verb = Verb::kTick;
      call.began = ++sequence_;
      if (random() % 4 == 0) std::this_thread::yield();
      call.result = Perform(key, call, guard);
      call.ended = ++sequence_;
      calls.push_back(call);
    }
    return calls;
  }

 private:
  std::atomic<int> sequence_ = 0;
};

TEST_F(HistoryTest, ConcurrentHistoriesAreThoseOfASequentialModel) {
  constexpr unsigned kThreads = 3;
  std::set<std::pair<Verb, std::string>> seen;
  for (unsigned round = 0; round < 500; ++round) {
    const std::string key = std::to_string(round);
    std::vector<std::optional<RequestGuard>> guards(kThreads);
    std::vector<std::vector<Call>> calls(kThreads);
    std::latch ready(kThreads);
    std::vector<std::jthread> threads;
    for (unsigned i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        ready.arrive_and_wait();
        calls[i] = Work(key, round * kThreads + i, guards[i]);
      });
    }
    threads.clear();
    std::vector<Call> history;
    for (const auto& some : calls) history.insert(history.end(), some.begin(), some.end());
    ASSERT_TRUE(Explains({}, history)) << "round " << round;
    for (const Call& call : history) seen.emplace(call.verb, call.result);
  }
  for (const Verb verb : {Verb::kComplete, Verb::kRelease, Verb::kRenew}) {
    EXPECT_TRUE(seen.contains({verb, "won"}));
  }
  EXPECT_TRUE(seen.contains({Verb::kBegin, "unknown"}));
  EXPECT_TRUE(seen.contains({Verb::kRenew, "refused"}));
}

TEST_F(HistoryTest, TheModelRejectsTwoWinnersAndAResultFromTheFuture) {
  const Call first{Verb::kBegin, "a", 1, "started", 1, 4};
  EXPECT_TRUE(Explains({}, {{Verb::kBegin, "a", 0, "running", 2, 3}, first}));
  EXPECT_FALSE(Explains({}, {{Verb::kBegin, "a", 2, "started", 2, 3}, first}));
  EXPECT_FALSE(Explains({}, {{Verb::kBegin, "a", 0, "running", -1, 0}, first}));
}

}  // namespace
}  // namespace once
