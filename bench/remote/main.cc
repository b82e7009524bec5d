// Times a remote store. bench/remote/run.py starts the servers and runs it.
//
//   remote-bench PORT                               ConsumeMany against single calls
//   remote-bench PORT TLS_PORT CERT ROUNDS [LOAD]   the sweep, beside raw hiredis on that server
//
// The sides take turns in short rounds, and each figure is the median round's. A cell of the sweep
// gives the store's speed over that of hiredis, and the store's time. It exits 1 if any is under
// 1x.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "../common/round_trips.h"
#include "once/remote.h"
#include "sides.h"

namespace once::bench {
namespace {

struct Setup {
  int port = 0;
  int tls_port = 0;
  const char* cert_file = nullptr;
  int rounds = 0;
};

struct Step {
  enum class Role : std::uint8_t { kCreates, kRemoves, kRuns, kReplays, kLocks };

  const char* title;
  bool (Side::*act)(Job&);
  Role role;
};
using enum Step::Role;

// In the order of a round, so that each finds what the one before it left.
constexpr std::array<Step, 7> kSteps = {{{"`Issue`", &Side::Issue, kCreates},
                                         {"`Consume`", &Side::Consume, kRemoves},
                                         {"`Claim`", &Side::Claim, kCreates},
                                         {"`CompareAndDelete`", &Side::CompareAndDelete, kRemoves},
                                         {"Begin and complete", &Side::Run, kRuns},
                                         {"Replay", &Side::Run, kReplays},
                                         {"Lock and release", &Side::LockAndRelease, kLocks}}};

// Whether the load makes a difference to the step.
bool Applies(const Load& load, const Step& step) {
  if (load.mostly_misses) return step.role == kRemoves;
  if (step.act == &Side::Issue || step.act == &Side::Consume) {
    return (load.shape == "uuid" || load.shape == "prefixes") && load.value_bytes == 0 && !load.hot;
  }
  if (step.role == kLocks) return load.value_bytes == 0 && !load.long_owners;
  return step.role != kRuns || !load.hot;
}

// Runs one round on one side, and adds each step's microseconds to its series.
void RunRound(const Load& load, Side& side,
              std::array<std::vector<double>, kSteps.size()>& micros) {
  const std::vector<Call> calls = MakeCalls(load);
  const std::string bytes(load.value_bytes > 0 ? load.value_bytes : 256, 'v');
  std::vector<Job> jobs = MakeJobs(load, calls, bytes);
  const Stopwatch::time_point began = Stopwatch::now();
  for (std::size_t s = 0; s < kSteps.size(); ++s) {
    const Step& step = kSteps[s];
    // One that does not apply still runs if the next needs what it leaves.
    const bool prepares =
        (step.role == kCreates || step.role == kRuns) && Applies(load, kSteps[s + 1]);
    if (!Applies(load, step) && !prepares) continue;
    micros[s].push_back(TimeRound(load, [&](int, std::size_t i) {
      const Call& call = calls[i];
      if (call.misses && step.role == kCreates) return;
      const bool wins =
          step.role == kLocks || !(step.role == kReplays || call.repeats || call.misses);
      if ((side.*step.act)(jobs[i]) == wins) return;
      // Servers count whole milliseconds.
      const bool may_have_expired =
          Stopwatch::now() - began > call.ttl - std::chrono::milliseconds(2);
      Expect(may_have_expired && step.role != kCreates && step.role != kRuns, step.title);
    }));
  }
}

Store ConnectTo(int port, const char* cert_file = "") {
  const std::string scheme = *cert_file != '\0' ? "rediss" : "redis";
  return Connect(scheme + "://127.0.0.1:" + std::to_string(port), {.tls_ca_file = cert_file})
      .value();
}

// Prints a row, and returns whether every cell met the target.
bool Compare(const Load& load, const Setup& setup) {
  const int port = load.tls ? setup.tls_port : setup.port;
  StoreSide store(ConnectTo(port, load.tls ? setup.cert_file : ""));
  RawSide raw(load.threads, port, load.tls);
  std::array<std::vector<double>, kSteps.size()> ours;
  std::array<std::vector<double>, kSteps.size()> theirs;
  for (int round = 0; round < setup.rounds; ++round) {
    RunRound(load, store, ours);
    RunRound(load, raw, theirs);
  }
  bool met = true;
  std::printf("| %s |", load.title);
  for (std::size_t s = 0; s < kSteps.size(); ++s) {
    if (Applies(load, kSteps[s])) {
      const double ratio = Quantile(theirs[s], 0.5) / Quantile(ours[s], 0.5);
      std::printf(" %.2fx, %.0f µs", ratio, Quantile(ours[s], 0.5));
      met &= ratio >= 1;
    }
    std::printf(" |");
  }
  std::printf("\n");
  std::fflush(stdout);
  return met;
}

bool Sweep(const Setup& setup, std::string_view only) {
  std::printf("| Load |");
  for (const Step& step : kSteps) std::printf(" %s |", step.title);
  std::printf("\n|---|");
  for (std::size_t s = 0; s < kSteps.size(); ++s) std::printf("--:|");
  std::printf("\n");
  bool met = true;
  for (const Load& load : LoadsNamed(only)) met &= Compare(load, setup);
  return met;
}

void ShowBatches(const Tokens& store) {
  constexpr int kRounds = 31;
  constexpr Load kSingly = {.name = "", .title = "", .calls = 1000};
  constexpr Load kTogether = {.name = "", .title = "", .calls = 1};
  std::vector<double> singly;
  std::vector<double> together;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Token> tokens = store.IssueMany(kOwner, kTtl, kSingly.calls).value();
    singly.push_back(TimeRound(kSingly, [&](int, std::size_t i) {
      Expect(store.Consume(tokens[i], kOwner).won(), "Consume");
    }));
    tokens = store.IssueMany(kOwner, kTtl, kSingly.calls).value();
    together.push_back(TimeRound(kTogether, [&](int, std::size_t) {
      Expect(std::ranges::all_of(store.ConsumeMany(tokens, kOwner), &Outcome::won), "ConsumeMany");
    }));
  }
  const double single = Quantile(singly, 0.5);
  const double batched = Quantile(together, 0.5) / kSingly.calls;
  std::printf("ConsumeMany of 1,000: %.2f µs a token, Consume %.2f µs, %.1fx (target 10x)\n",
              batched, single, single / batched);
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  namespace bench = once::bench;
  bench::Expect(argc == 2 || argc >= 5, "reading PORT [TLS_PORT CERT ROUNDS [LOAD]]");
  if (argc == 2) {
    bench::ShowBatches(bench::ConnectTo(std::atoi(argv[1])).tokens());
    return 0;
  }
  const bench::Setup setup = {std::atoi(argv[1]), std::atoi(argv[2]), argv[3], std::atoi(argv[4])};
  return bench::Sweep(setup, argc > 5 ? argv[5] : "") ? 0 : 1;
}
