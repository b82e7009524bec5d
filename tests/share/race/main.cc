// share_race ROUNDS [SEED]
//
// Worker processes race for every token, request and lock of a shared folder. In each round the
// holder exits, is killed or is stopped. Exits 1 if the history has a second winner, a lost answer,
// or an error that no kill or long stop excuses.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <thread>

#include "history.h"
#include "share/venue.h"

namespace once::race {
namespace {

using std::chrono::microseconds;

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

void Await(const char* what, auto done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  for (; !done(); std::this_thread::sleep_for(microseconds(300))) {
    Require(std::chrono::steady_clock::now() < deadline, what);
  }
}

class Supervisor {
 public:
  Supervisor(std::string folder, History& history, unsigned seed)
      : folder_(std::move(folder)), history_(history), random_(seed) {}

  void Round(bool stall) {
    history_.resting = true;
    while (workers_.size() < kWorkers) Start();
    history_.resting = false;
    Await("a holder", [&] { return std::ranges::count(workers_, history_.holder.load()) > 0; });
    AwaitPrizes();
    std::this_thread::sleep_for(microseconds(random_() % 500));
    const pid_t holder = history_.holder;
    if (stall) return Stall(holder);
    switch (++rounds_ % 6) {
      case 0:
        return Close(holder);
      case 1:
        return Kill(holder);
      case 2:
        Pause(holder, microseconds(random_() % 10'000));
        return static_cast<void>(kill(holder, SIGCONT));
      case 3:
        Pause(holder, microseconds(random_() % 3'000));
        return Kill(holder);
      case 4: {
        const pid_t guest = AnyBut(holder);
        Stop(guest);
        Close(holder);
        AwaitPrizes();
        return static_cast<void>(kill(guest, SIGCONT));
      }
      default:  // The second to die may be in the middle of taking over.
        random_() % 2 == 0 ? Kill(holder) : Close(holder);
        std::this_thread::sleep_for(microseconds(random_() % 5'000));
        return Kill(AnyBut(holder));
    }
  }

  // Closes all the workers at once, and returns those that were killed earlier.
  std::vector<pid_t> Finish() {
    for (const pid_t worker : workers_) kill(worker, SIGTERM);
    while (!workers_.empty()) Require(Reap(workers_.back()) == 0, "a worker's exit");
    return killed_;
  }

 private:
  static constexpr std::size_t kWorkers = 4;

  void Start() {
    const pid_t worker = fork();
    Require(worker >= 0, "fork");
    if (worker == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      sigset_t term;
      sigemptyset(&term);
      sigaddset(&term, SIGTERM);
      pthread_sigmask(SIG_BLOCK, &term, nullptr);
      std::_Exit(Work(folder_, history_) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    workers_.push_back(worker);
    Await("a new worker", [&] { return history_.joined == worker; });
  }

  void AwaitPrizes() {
    const int goal = history_.frontier + 2;
    Await("progress", [&] { return history_.frontier >= goal; });
  }

  pid_t AnyBut(pid_t holder) {
    const std::size_t i = random_() % workers_.size();
    return workers_[workers_[i] == holder ? (i + 1) % workers_.size() : i];
  }

  int Reap(pid_t worker) {
    int status = 0;
    Await("an exit", [&] { return waitpid(worker, &status, WNOHANG) == worker; });
    std::erase(workers_, worker);
    return status;
  }

  void Close(pid_t worker) {
    kill(worker, SIGTERM);
    Require(Reap(worker) == 0, "a worker's exit");
  }

  void Kill(pid_t worker) {
    ++history_.kills;
    kill(worker, SIGKILL);
    Require(WTERMSIG(Reap(worker)) == SIGKILL, "a worker died by itself");
    ++history_.kills;
    killed_.push_back(worker);
  }

  static void Stop(pid_t worker) {
    int status = 0;
    kill(worker, SIGSTOP);
    Require(waitpid(worker, &status, WUNTRACED) == worker && WIFSTOPPED(status), "a stop");
  }

  // Leaves the holder stopped.
  void Pause(pid_t holder, microseconds time) {
    Stop(holder);
    std::this_thread::sleep_for(time);
    Require(history_.holder == holder, "a second holder");
  }

  void Stall(pid_t holder) {
    ++history_.stalls;
    Pause(holder, share::kTimeout + std::chrono::milliseconds(300));
    kill(holder, SIGCONT);
    ++history_.stalls;
  }

  const std::string folder_;
  History& history_;
  std::mt19937 random_;
  int rounds_ = 0;
  std::vector<pid_t> workers_;
  std::vector<pid_t> killed_;
};

bool Run(int rounds, unsigned seed) {
  void* const memory = mmap(nullptr, sizeof(History), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Require(memory != MAP_FAILED, "mmap");
  History& history = *static_cast<History*>(memory);
  const std::string folder =
      std::filesystem::temp_directory_path() / ("once-race-" + std::to_string(getpid()));

  // A stall takes seconds, so only a long run has one.
  constexpr int kStallRound = 100;
  Supervisor supervisor(folder, history, seed);
  for (int round = 0; round < rounds; ++round) supervisor.Round(round == kStallRound);
  const std::vector<pid_t> killed = supervisor.Finish();

  const std::vector<std::string> faults = FindFaults(history, killed, Store::Open(folder).value());
  std::filesystem::remove_all(folder);
  for (const std::string& fault : faults) std::printf("%s\n", fault.c_str());
  std::printf("%d rounds, %zu kills, %zu faults\n", rounds, killed.size(), faults.size());
  return faults.empty();
}

}  // namespace
}  // namespace once::race

int main(int argc, char** argv) {
  once::race::Require(argc == 2 || argc == 3, "reading ROUNDS [SEED]");
  const unsigned seed = argc == 3 ? std::atoi(argv[2]) : 1;
  return once::race::Run(std::atoi(argv[1]), seed) ? EXIT_SUCCESS : EXIT_FAILURE;
}
