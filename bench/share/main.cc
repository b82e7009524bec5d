// Times a shared folder. bench/share/run.py runs it.
//
//   share-bench holder ROUNDS                 the holder, beside Store::Open
//   share-bench guest ROUNDS VALKEY_SOCKET    a guest, beside raw hiredis on that server
//   share-bench handover ROUNDS ENTRIES       a guest's longest call while its holder goes
//
// It exits 1 if a target is missed.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <string>
#include <string_view>
#include <vector>

#include "../durable/data_folder.h"
#include "../remote/versus_valkey.h"
#include "once/share.h"

namespace once::bench {
namespace {

// Another process, which holds the folder. Make it while this process has no threads.
class OtherHolder {
 public:
  explicit OtherHolder(const std::filesystem::path& folder) {
    std::array<int, 2> line{};
    Expect(socketpair(AF_UNIX, SOCK_STREAM, 0, line.data()) == 0, "socketpair");
    pid_ = fork();
    line_ = line[pid_ == 0 ? 0 : 1];
    close(line[pid_ == 0 ? 1 : 0]);
    char sign = 0;
    if (pid_ == 0) {
      {
        const Store store = Share(folder).value();
        Expect(write(line_, &sign, 1) == 1 && read(line_, &sign, 1) == 0, "holding");
      }
      std::_Exit(EXIT_SUCCESS);
    }
    Expect(read(line_, &sign, 1) == 1, "starting the holder");
  }
  OtherHolder(const OtherHolder&) = delete;
  OtherHolder& operator=(const OtherHolder&) = delete;
  ~OtherHolder() {
    close(line_);
    waitpid(pid_, nullptr, 0);
  }

  // Both return at once.
  void Close() const { shutdown(line_, SHUT_WR); }
  void Kill() const { kill(pid_, SIGKILL); }

 private:
  pid_t pid_;
  int line_;
};

bool TimeHolder(const std::filesystem::path& folder, int rounds) {
  const Store opened = Store::Open(folder / "opened").value();
  const auto make_peer = [&](int) { return StoreSide(opened); };
  return Compare(Share(folder / "shared").value(), make_peer, 0.95, rounds);
}

bool TimeGuest(const std::filesystem::path& folder, int rounds, const char* valkey) {
  const OtherHolder holder(folder);
  return CompareWithValkey(Share(folder).value(), valkey, rounds);
}

void FillWithTokens(const Store& store, int entries) {
  Expect(store.tokens().IssueMany(kOwner, kTtl, entries).ok(), "issuing");
}

void FillWithRequests(const Store& store, int entries) {
  const std::string response(64, 'v');
  std::latch left(entries);
  for (int i = 0; i < entries; ++i) {
    const Request request = {
        .scope = kOwner, .key = internal::RandomToken().ToString(), .fingerprint = kFingerprint};
    store.requests().Begin(request, [&](Admission begun) {
      begun.guard.value().Complete(response, [&](const Outcome& done) {
        Expect(done.won(), "a request");
        left.count_down();
      });
    });
  }
  left.wait();
}

// The milliseconds of the longest call, from before the holder is told to go until after.
double TimePause(const std::filesystem::path& folder, void (OtherHolder::*go)() const) {
  const OtherHolder holder(folder);
  std::atomic<bool> took_over = false;
  const Store guest = Share(folder, {.on_event =
                                         [&](const StoreEvent& event) {
                                           if (event.kind == StoreEvent::kRecovered)
                                             took_over = true;
                                         }})
                          .value();
  Stopwatch::duration longest{};
  for (int call = 0, after = 0; after < 10; ++call, after += took_over ? 1 : 0) {
    const Stopwatch::time_point began = Stopwatch::now();
    if (call == 10) (holder.*go)();
    Expect(guest.tokens().Issue(kOwner, kTtl).ok(), "a call during the handover");
    longest = std::max(longest, Stopwatch::now() - began);
  }
  return std::chrono::duration<double, std::milli>(longest).count();
}

bool TimeHandover(const std::filesystem::path& root, int rounds, int entries) {
  constexpr double kTargetMs = 500;
  std::printf("| %d entries | The holder closes | The holder is killed |\n|---|--:|--:|\n",
              entries);
  bool met = true;
  for (const auto& [title, fill] :
       {std::pair("Tokens", &FillWithTokens), std::pair("Done requests", &FillWithRequests)}) {
    const std::filesystem::path folder = root / title;
    fill(Store::Open(folder).value(), entries);
    std::printf("| %s |", title);
    for (const auto go : {&OtherHolder::Close, &OtherHolder::Kill}) {
      std::vector<double> pauses(rounds);
      std::ranges::generate(pauses, [&] { return TimePause(folder, go); });
      std::printf(" %.0f ms, at most %.0f |", Quantile(pauses, 0.5), std::ranges::max(pauses));
      met &= Quantile(pauses, 0.5) < kTargetMs;
    }
    std::printf("\n");
  }
  return met;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  namespace bench = once::bench;
  const std::string_view part = argc > 1 ? argv[1] : "";
  bench::Expect(part == "holder" ? argc == 3 : (part == "guest" || part == "handover") && argc == 4,
                "reading the arguments; see bench/share/main.cc");
  const bench::DataFolder folder;
  const int rounds = std::atoi(argv[2]);
  if (part == "holder") return bench::TimeHolder(folder.path, rounds) ? 0 : 1;
  if (part == "guest") return bench::TimeGuest(folder.path, rounds, argv[3]) ? 0 : 1;
  return bench::TimeHandover(folder.path, rounds, std::atoi(argv[3])) ? 0 : 1;
}
