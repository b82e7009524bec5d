#include "remote/topology.h"

#include <algorithm>
#include <set>
#include <utility>

namespace once::remote {
namespace {

constexpr std::chrono::milliseconds kRefreshInterval(50);

absl::Status Visit(Node& node) {
  absl::StatusOr<Node::Loan> loan = node.Borrow();
  if (!loan.ok()) return node.Blame(loan.status());
  node.Return(*std::move(loan));
  return absl::OkStatus();
}

}  // namespace

Topology::Topology(const Settings& settings)
    : settings_(settings), seed_(NodeAt(settings.url.address)), members_{&seed_} {
  for (std::atomic<Node*>& owner : owners_) owner.store(&seed_, std::memory_order_relaxed);
}

Node& Topology::NodeAt(const Address& address) {
  const std::lock_guard lock(nodes_mutex_);
  return nodes_.try_emplace(address, address, settings_).first->second;
}

absl::Status Topology::Discover() {
  if (absl::Status status = Visit(seed_); !status.ok()) return status;
  clustered_ = seed_.in_cluster();
  if (!clustered_) return absl::OkStatus();
  if (absl::Status status = LoadFrom(seed_); !status.ok()) return seed_.Blame(status);
  // Replicas too, since they get promoted. A node that is down is inspected when it comes back.
  for (Node* member : members_) {
    if (absl::Status status = Visit(*member); !status.ok() && !absl::IsUnavailable(status)) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::Status Topology::LoadFrom(Node& source) {
  absl::StatusOr<Node::Loan> loan = source.Borrow();
  if (!loan.ok()) return loan.status();
  const absl::StatusOr<Reply> reply = (*loan)->Call({"CLUSTER", "SLOTS"});
  if (!reply.ok()) return reply.status();
  source.Return(*std::move(loan));
  const absl::StatusOr<std::vector<SlotRange>> ranges = ParseSlots(*reply, source.address());
  if (!ranges.ok()) return ranges.status();

  std::set<Node*> members = {&seed_};
  for (const SlotRange& range : *ranges) {
    Node& primary = NodeAt(range.primary);
    primary.replicas().List(range.replicas);
    for (Slot slot = range.first; slot <= range.last; ++slot) SetOwner(slot, primary);
    members.insert(&primary);
    for (const Address& replica : range.replicas) members.insert(&NodeAt(replica));
  }
  for (Node* former : members_) {
    if (!members.contains(former)) former->CloseIdle();
  }
  members_.assign(members.begin(), members.end());
  return absl::OkStatus();
}

void Topology::RefreshIfDoubted() {
  if (!doubted_) return;
  const std::unique_lock lock(refresh_mutex_, std::try_to_lock);
  if (!lock.owns_lock() || Clock::now() < next_refresh_) return;
  // The nodes take turns, since one that is cut off keeps an old map. Suspect ones are a last
  // resort, since each may cost a timeout.
  std::vector<Node*> sources;
  std::ranges::remove_copy_if(members_, std::back_inserter(sources), &Node::suspect);
  if (sources.empty()) sources = members_;
  Node& source = *sources[refreshes_++ % sources.size()];
  doubted_ = false;
  if (LoadFrom(source).ok()) {
    next_refresh_ = Clock::now() + kRefreshInterval;
  } else {
    source.Suspect();
    doubted_ = true;
  }
}

std::optional<Slot> Topology::NextPrimaryAfter(Slot slot) const {
  std::set<const Node*> seen;
  for (Slot next = 0; next < kSlots; ++next) {
    if (seen.insert(&OwnerOf(next)).second && next > slot) return next;
  }
  return std::nullopt;
}

}  // namespace once::remote
