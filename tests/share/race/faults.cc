#include <algorithm>
#include <cstdio>
#include <map>
#include <span>

#include "history.h"

namespace once::race {
namespace {

constexpr std::array<const char*, Call::kKinds> kNames = {"issue",    "consume", "begin",
                                                          "complete", "acquire", "renew"};

// The calls of one kind for one prize.
struct Contest {
  std::vector<const Call*> winners;
  std::vector<const Call*> losers;
  int in_doubt = 0;
};
using Contests = std::array<Contest, Call::kKinds>;

bool Overlaps(const std::array<int, 2>& count) { return count[0] != count[1] || count[0] % 2 == 1; }

class Judge {
 public:
  Judge(const History& history, const std::vector<pid_t>& killed, const Store& store)
      : history_(history), killed_(killed), store_(store) {}

  std::vector<std::string> Run() {
    std::map<int, Contests> prizes;
    int failed = 0;
    for (const Call& call : std::span(history_.calls).first(history_.count)) {
      if (call.worker == 0) continue;
      prize_ = call.prize;
      CheckAlone(call);
      failed += call.result == Call::kFailed ? 1 : 0;
      Contest& contest = prizes[call.prize][call.kind];
      if (call.result == Call::kWon || call.result == Call::kRefused) {
        (call.result == Call::kWon ? contest.winners : contest.losers).push_back(&call);
      } else {
        ++contest.in_doubt;
      }
    }
    for (const auto& [prize, contests] : prizes) {
      prize_ = prize;
      for (const Call::Kind kind : {Call::kConsume, Call::kBegin, Call::kAcquire}) {
        const Contest& contest = contests[kind];
        Require(contest.winners.size() <= 1, kind, "a second winner");
        Require(contest.losers.empty() || !contest.winners.empty() || contest.in_doubt > 0, kind,
                "refusals, but no winner");
      }
      CheckTokens(contests);
      CheckRequest(contests);
      if (!contests[Call::kAcquire].winners.empty()) {
        Require(store_.locks().Acquire(NameOf(prize), std::chrono::hours(1)).refused(),
                Call::kAcquire, "the lock was forgotten");
      }
    }
    std::printf("%zu prizes, %d calls, %d of them answered \"may have happened\" or timed out\n",
                prizes.size(), history_.count.load(), failed);
    return faults_;
  }

 private:
  void Require(bool holds, Call::Kind kind, const std::string& fault) {
    if (!holds) faults_.push_back(NameOf(prize_) + ", " + kNames[kind] + ": " + fault);
  }

  [[nodiscard]] bool WasKilled(const Call& call) const {
    return std::ranges::count(killed_, call.worker) > 0;
  }

  void CheckAlone(const Call& call) {
    if (call.result == Call::kPending) Require(WasKilled(call), call.kind, "never answered");
    if (call.result == Call::kFailed) {
      const bool excused =
          Overlaps(call.stalls) || (call.kind == Call::kConsume && Overlaps(call.kills));
      Require(excused && std::string_view(call.detail.data()).starts_with("UNAVAILABLE"), call.kind,
              call.detail.data());
    }
    if (call.kind == Call::kComplete || call.kind == Call::kRenew) {
      Require(call.result != Call::kRefused, call.kind, "a guard or a lease lost its hold");
    }
  }

  // A token that nobody raced for must still be live.
  void CheckTokens(const Contests& contests) {
    const Contest& consumes = contests[Call::kConsume];
    for (const Call* issue : contests[Call::kIssue].winners) {
      const bool live = store_.tokens().Consume(issue->token, kOwner).won();
      const bool raced = issue - history_.calls.data() + 1 == history_.issues[prize_];
      if (raced && !(consumes.winners.empty() && consumes.losers.empty())) {
        Require(!live, Call::kConsume, "a spent token came back");
      } else if (!raced || consumes.in_doubt == 0) {
        Require(live, Call::kIssue, "an issued token was forgotten");
      }
    }
  }

  void CheckRequest(const Contests& contests) {
    const std::optional<RequestInfo> stored =
        store_.requests().Inspect(kOwner, NameOf(prize_)).value();
    const std::string response = stored ? stored->response.value_or("") : "";
    for (const Call* begin : contests[Call::kBegin].winners) {
      Require(stored.has_value(), Call::kBegin, "a request was forgotten");
      Require(!response.empty() || WasKilled(*begin) || contests[Call::kComplete].in_doubt > 0,
              Call::kComplete, "a request was left open");
    }
    for (const Call* complete : contests[Call::kComplete].winners) {
      Require(response == complete->detail.data(), Call::kComplete, "a response was lost");
    }
    for (const Call* replay : contests[Call::kBegin].losers) {
      Require(replay->detail[0] == '\0' || response == replay->detail.data(), Call::kBegin,
              "another response was replayed");
    }
  }

  const History& history_;
  const std::vector<pid_t>& killed_;
  const Store& store_;
  int prize_ = 0;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> FindFaults(const History& history, const std::vector<pid_t>& killed,
                                    const Store& store) {
  return Judge(history, killed, store).Run();
}

}  // namespace once::race
