// `keys()` beside a Boost map of strings, on shapes of key and value that a token does not have.

#include <boost/unordered/concurrent_flat_map.hpp>

#include "../common/shapes.h"
#include "once/store.h"
#include "workloads.h"

namespace once::bench {
namespace {

using std::chrono::milliseconds;

struct OnceKeys {
  bool Claim(const std::string& key, const std::string& value, milliseconds ttl) const {
    return store.keys().Claim(key, value, ttl).won();
  }
  bool CompareAndDelete(const std::string& key, const std::string& value) const {
    return store.keys().CompareAndDelete(key, value).won();
  }

  Store store = Store::InMemory();
};

// It checks deadlines, to the second, and never frees an expired entry.
struct BoostKeys {
  struct Entry {
    std::string value;
    std::int64_t deadline;
  };

  bool Claim(const std::string& key, const std::string& value, milliseconds ttl) {
    return map.try_emplace(key, value, CoarseSeconds() + ttl.count() / 1000);
  }
  bool CompareAndDelete(const std::string& key, const std::string& value) {
    const std::int64_t now = CoarseSeconds();
    return 1 == map.erase_if(key, [&](const auto& item) {
      return item.second.value == value && now <= item.second.deadline;
    });
  }

  boost::concurrent_flat_map<std::string, Entry> map;
};

std::vector<std::string> MakeKeys(const char* shape, std::size_t count) {
  std::mt19937_64 random(count);
  std::vector<std::string> keys;
  while (keys.size() < count) keys.push_back(KeyOfShape(shape, keys.size(), random));
  return keys;
}

// An item is a claim and, later and in another order, its compare-and-delete.
template <typename Subject>
double ClaimAndDelete(const char* shape, std::size_t count, std::size_t value_bytes) {
  const std::vector<std::string> keys = MakeKeys(shape, count);
  std::vector<std::string> shuffled = keys;
  std::ranges::shuffle(shuffled, std::mt19937_64(count));
  shuffled = std::vector(shuffled);
  const std::string value(value_bytes, 'v');
  Subject store;
  return TimeOnThreads(1, [&](std::size_t) {
    for (const std::string& key : keys) Require(store.Claim(key, value, kTtl));
    for (const std::string& key : shuffled) Require(store.CompareAndDelete(key, value));
  });
}

template <typename Subject>
double ClaimWithMixedTtls(std::size_t count) {
  const std::vector<std::string> keys = MakeKeys("uuid", count);
  const std::string value = "1";
  std::mt19937_64 random(count);
  Subject store;
  return TimeOnThreads(1, [&](std::size_t) {
    for (const std::string& key : keys)
      Require(store.Claim(key, value, milliseconds(MixedTtlMs(random))));
  });
}

// Two threads use one key as a lock. Whoever claims it must be able to delete it.
template <typename Subject>
double FightOverOneKey(std::size_t count) {
  const std::string key = MakeKeys("uuid", 1).front();
  Subject store;
  return TimeOnThreads(2, [&](std::size_t thread) {
    const auto [begin, end] = ShareOf(count, thread, 2);
    const std::string holder = std::to_string(begin);
    for (std::size_t i = begin; i < end; ++i) {
      while (!store.Claim(key, holder, kTtl)) continue;
      Require(store.CompareAndDelete(key, holder));
    }
  });
}

template <typename Subject>
bool Sweep(const std::string& store) {
  const auto add = [&](const std::string& row, std::size_t count, auto seconds_for) {
    const auto run = [=](benchmark::State& state) {
      for (auto _ : state) state.SetIterationTime(seconds_for(count));
      state.SetItemsProcessed(static_cast<std::int64_t>(count));
    };
    benchmark::RegisterBenchmark(("Keys/" + store + "/" + row).c_str(), run)
        ->Iterations(1)
        ->UseManualTime();
  };
  const auto shaped = [](const char* shape, std::size_t value_bytes) {
    return [=](std::size_t count) { return ClaimAndDelete<Subject>(shape, count, value_bytes); };
  };
  for (const char* shape : kKeyShapes) add(shape, 1'000'000, shaped(shape, 1));
  add("36-byte-values", 1'000'000, shaped("uuid", 36));
  add("1-KiB-values", 200'000, shaped("uuid", 1 << 10));
  add("1-MiB-values", 200, shaped("uuid", 1 << 20));
  add("mixed-TTLs", 1'000'000, ClaimWithMixedTtls<Subject>);
  add("hot-key", 1'000'000, FightOverOneKey<Subject>);
  return true;
}

const bool kRegistered = Sweep<OnceKeys>("once") && Sweep<BoostKeys>("boost");

}  // namespace
}  // namespace once::bench
