#include "workloads.h"

#include <array>

#include "../common/shapes.h"

namespace once::bench {

std::string_view Owner(std::size_t number) {
  static const auto kOwners = [] {
    std::array<std::string, 1000> owners;
    for (std::size_t i = 0; i < owners.size(); ++i) {
      owners[i] = "user_" + std::to_string(1000 + i).substr(1);
    }
    return owners;
  }();
  return kOwners[number % kOwners.size()];
}

std::string_view LongOwner(std::size_t number) {
  static const auto kOwners = [] {
    std::mt19937_64 random(1);
    std::array<std::string, 1000> owners;
    for (std::string& owner : owners) owner = Uuid(random);
    return owners;
  }();
  return kOwners[number % kOwners.size()];
}

void Register(const std::string& name, void (*workload)(benchmark::State&),
              const std::vector<std::int64_t>& lives, const std::vector<std::int64_t>& threads) {
  for (const std::int64_t live : lives) {
    benchmark::RegisterBenchmark(name.c_str(), workload)
        ->ArgNames({"live", "threads"})
        ->ArgsProduct({{live}, threads})
        ->Iterations(std::max<std::int64_t>(1'000'000 / live, 1))
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace once::bench
