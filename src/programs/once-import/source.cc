#include "programs/once-import/source.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "programs/once-import/report.h"
#include "remote/slots.h"

namespace once::importer {
namespace {

std::vector<remote::Address> OwnersKnownTo(Server& node) {
  std::vector<remote::Address> owners(remote::kSlots);
  for (const remote::SlotRange& range : node.Slots()) {
    std::fill(owners.begin() + range.first, owners.begin() + range.last + 1, range.primary);
  }
  if (std::ranges::find(owners, remote::Address()) != owners.end()) {
    Fail("FROM: some of the cluster's slots have no primary, so their keys cannot be read");
  }
  return owners;
}

}  // namespace

Source::Source(const remote::Settings& settings, bool one_node) {
  const remote::Address& address = settings.url.address;
  Server named("FROM", address, settings);
  if (one_node || named.Info("cluster")["cluster_enabled"] != "1") {
    servers_.emplace(address, std::move(named));
  } else {
    owners_ = OwnersKnownTo(named);
    for (const remote::Address& owner : owners_) {
      servers_.try_emplace(owner, "FROM's primary " + owner.ToString(), owner, settings);
    }
    RefuseMovingSlots();
  }
  evictions_ = CountEvictions();
}

Server& Source::OwnerOf(std::string_view key) {
  return whole_cluster() ? servers_.at(owners_[remote::SlotOfKey(key)]) : servers_.begin()->second;
}

void Source::CheckThatNoKeyEscaped() {
  if (whole_cluster()) RefuseMovingSlots();
  if (const int64_t evicted = CountEvictions() - evictions_; evicted > 0) {
    Fail(absl::StrCat("FROM evicted ", evicted,
                      " keys while it was read, so both servers may lack claims. Before you import "
                      "again, set its maxmemory to 0"));
  }
}

void Source::RefuseMovingSlots() {
  for (auto& [address, server] : servers_) {
    if (server.MovesSlots()) server.FailAsMoving();
    for (const remote::SlotRange& range : server.Slots()) {
      const auto slots = std::span(owners_).subspan(range.first, range.last - range.first + 1);
      if (std::ranges::count(slots, range.primary) != std::ssize(slots)) server.FailAsMoving();
    }
  }
}

int64_t Source::CountEvictions() {
  int64_t sum = 0;
  for (auto& [address, server] : servers_) {
    sum += std::atoll(server.Info("stats")["evicted_keys"].c_str());
  }
  return sum;
}

}  // namespace once::importer
