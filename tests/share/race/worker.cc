#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <stop_token>
#include <thread>

#include "history.h"
#include "once/share.h"

namespace once::race {
namespace {

constexpr std::chrono::hours kLong(1);

class Racer {
 public:
  Racer(const Store& store, History& history) : store_(store), history_(history) {}

  void Run(const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++prize_) {
      while (history_.resting) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      prize_ = std::max(prize_, history_.frontier - 1);
      RaceForToken();
      RaceForRequest();
      RaceForLock();
      int expected = prize_;
      history_.frontier.compare_exchange_strong(expected, prize_ + 1);
    }
  }

  // Letting go of a lease would let a second worker win its lock.
  std::vector<Lease> leases;

 private:
  // Notes a call, and what `make` says came of it.
  Call& Record(Call::Kind kind, auto make) {
    Call& call = history_.calls.at(history_.count++);
    call.kind = kind;
    call.prize = prize_;
    call.kills[0] = history_.kills;
    call.stalls[0] = history_.stalls;
    std::atomic_ref(call.worker) = getpid();
    const Outcome outcome = make(call);
    call.kills[1] = history_.kills;
    call.stalls[1] = history_.stalls;
    if (outcome.error()) Describe(call, outcome.status().ToString());
    call.result = outcome.error() ? Call::kFailed : (outcome.won() ? Call::kWon : Call::kRefused);
    return call;
  }

  static void Describe(Call& call, const std::string& text) {
    text.copy(call.detail.data(), call.detail.size() - 1);
  }

  void RaceForToken() {
    std::atomic<int>& issue = history_.issues.at(prize_);
    while (issue == 0) {
      const Call& mine = Record(Call::kIssue, [&](Call& call) {
        const absl::StatusOr<Token> token = store_.tokens().Issue(kOwner, kLong);
        if (token.ok()) call.token = *token;
        return token.ok() ? Outcome::Won() : Outcome(token.status());
      });
      int none = 0;
      const auto number = static_cast<int>(&mine - history_.calls.data());
      if (mine.result == Call::kWon) issue.compare_exchange_strong(none, number + 1);
    }
    const Token token = history_.calls[issue - 1].token;
    Record(Call::kConsume, [&](Call&) { return store_.tokens().Consume(token, kOwner); });
  }

  void RaceForRequest() {
    std::optional<RequestGuard> guard;
    Record(Call::kBegin, [&](Call& call) {
      Admission begun = store_.requests().Begin(
          {.scope = kOwner, .key = NameOf(prize_), .fingerprint = "", .lease = kLong});
      guard = std::move(begun.guard);
      Describe(call, begun.answer.response.value_or(""));
      return begun.answer.status.ok() ? Outcome::WonIf(guard.has_value())
                                      : Outcome(begun.answer.status);
    });
    if (!guard) return;
    Record(Call::kComplete, [&](Call& call) {
      const std::string response = "call " + std::to_string(&call - history_.calls.data());
      Describe(call, response);
      return guard->Complete(response);
    });
  }

  void RaceForLock() {
    const Call& acquired = Record(Call::kAcquire, [&](Call&) {
      OutcomeOf<Lease> lock = store_.locks().Acquire(NameOf(prize_), kLong);
      if (lock.won()) leases.push_back(std::move(lock.value()));
      return lock.error() ? Outcome(lock.status()) : Outcome::WonIf(lock.won());
    });
    // The oldest lease has seen the most holders.
    if (acquired.result != Call::kWon) return;
    Record(Call::kRenew, [&](Call&) { return leases.front().Renew(kLong); });
  }

  const Store& store_;
  History& history_;
  int prize_ = 0;
};

}  // namespace

bool Work(const std::string& folder, History& history) {
  const auto on_event = [&](const StoreEvent& event) {
    if (event.kind == StoreEvent::kCreated || event.kind == StoreEvent::kRecovered) {
      history.holder = getpid();
    }
  };
  std::vector<Racer> racers;  // Their leases outlive the store, and so are never released.
  const absl::StatusOr<Store> store = Share(folder, {.shards = 16, .on_event = on_event});
  if (!store.ok()) {
    std::fprintf(stderr, "%s\n", store.status().ToString().c_str());
    return false;
  }
  history.joined = getpid();

  racers.emplace_back(*store, history);
  racers.emplace_back(*store, history);
  const std::jthread first([&](const std::stop_token& stop) { racers[0].Run(stop); });
  const std::jthread second([&](const std::stop_token& stop) { racers[1].Run(stop); });
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  int received = 0;
  return sigwait(&term, &received) == 0;
}

}  // namespace once::race
