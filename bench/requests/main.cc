// Begins and completes fresh requests, in memory and on one thread, in a store and in a Boost map
// of strings that keeps the same rules. The map never expires anything, so it does less.
//
//   requests_bench [REQUESTS [ROUNDS]]

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <boost/unordered/concurrent_flat_map.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "../common/measure.h"
#include "base/random.h"
#include "once/store.h"

namespace {

using Clock = std::chrono::steady_clock;

const std::string kFingerprint(32, 'f');
const std::string kResponse(256, 'r');

class OnceSide {
 public:
  bool Run(std::string_view scope, std::string_view key) {
    once::Admission admission = store_.requests().Begin({scope, key, kFingerprint});
    return admission.guard && admission.guard->Complete(kResponse).won();
  }

 private:
  once::Store store_ = once::Store::InMemory();
};

class BoostSide {
 public:
  bool Run(std::string_view scope, std::string_view key) {
    std::string name;
    name.reserve(scope.size() + 1 + key.size());
    name.append(scope).append(":").append(key);
    const std::array<std::uint64_t, 2> attempt = {random_(), random_()};
    const bool started = map_.try_emplace(
        name, Entry{kFingerprint, {}, attempt, ++fence_, Clock::now() + std::chrono::seconds(30)});
    bool completed = false;
    map_.visit(name, [&](auto& item) {
      Entry& entry = item.second;
      if (entry.attempt != attempt || entry.done) return;
      entry.response = kResponse;
      entry.deadline = Clock::now() + std::chrono::hours(24);
      entry.done = completed = true;
    });
    return started && completed;
  }

 private:
  struct Entry {
    std::string fingerprint;
    std::string response;
    std::array<std::uint64_t, 2> attempt;
    std::uint64_t fence;
    Clock::time_point deadline;
    bool done = false;
  };

  boost::concurrent_flat_map<std::string, Entry> map_;
  std::mt19937_64 random_;
  std::atomic<std::uint64_t> fence_ = 0;
};

// Nanoseconds for each request. A child process measures, so that no side inherits a used heap.
template <typename Side>
double Measure(const std::vector<std::string>& scopes, const std::vector<std::string>& keys) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::abort();
  double nanos = 0;
  if (fork() == 0) {
    Side side;
    const Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!side.Run(scopes[i % scopes.size()], keys[i])) _exit(1);
    }
    nanos = std::chrono::duration<double, std::nano>(Clock::now() - start).count() /
            static_cast<double>(keys.size());
    _exit(write(ends[1], &nanos, sizeof nanos) == sizeof nanos ? 0 : 1);
  }
  close(ends[1]);
  if (read(ends[0], &nanos, sizeof nanos) != sizeof nanos) std::abort();
  close(ends[0]);
  wait(nullptr);
  return nanos;
}

}  // namespace

int main(int count, char** words) {
  const int requests = count > 1 ? std::atoi(words[1]) : 1'000'000;
  const int rounds = count > 2 ? std::atoi(words[2]) : 5;
  if (requests <= 0 || rounds <= 0) {
    std::fputs("usage: requests_bench [REQUESTS [ROUNDS]]\n", stderr);
    return 2;
  }
  std::vector<std::string> scopes;
  for (int i = 0; i < 10'000; ++i) scopes.push_back("user_" + std::to_string(100'000 + i));
  std::vector<std::string> keys(static_cast<std::size_t>(requests));
  for (std::string& key : keys) key = once::internal::RandomToken().ToString();

  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(Measure<OnceSide>(scopes, keys));
    theirs.push_back(Measure<BoostSide>(scopes, keys));
  }
  const double our_median = once::bench::Quantile(ours, 0.5);
  const double their_median = once::bench::Quantile(theirs, 0.5);
  std::printf("begin and complete, %d requests: once %.0f ns, Boost %.0f ns, %.2fx (target 2x)\n",
              requests, our_median, their_median, their_median / our_median);
}
