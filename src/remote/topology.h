// The servers of a deployment, and which of them has each slot. A lone server has them all.

#ifndef ONCE_REMOTE_TOPOLOGY_H_
#define ONCE_REMOTE_TOPOLOGY_H_

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "remote/node.h"
#include "remote/slots.h"

namespace once::remote {

// Safe from any thread, once `Discover` has returned. A node lives as long as the topology.
class Topology {
 public:
  explicit Topology(const Settings& settings);

  // Reaches the URL's server, learns whether it is part of a cluster, and inspects the others.
  absl::Status Discover();

  [[nodiscard]] bool clustered() const { return clustered_; }
  [[nodiscard]] Node& OwnerOf(Slot slot) const { return *owners_[slot]; }
  void SetOwner(Slot slot, Node& node) { owners_[slot] = &node; }
  Node& NodeAt(const Address& address);

  // The first slot of the next primary, with primaries in the order of their first slots.
  [[nodiscard]] std::optional<Slot> NextPrimaryAfter(Slot slot) const;

  // Says that the map may be out of date.
  void Doubt() { doubted_ = clustered_; }
  // If it is, asks the cluster again, unless another thread is asking or just has.
  void RefreshIfDoubted();

 private:
  absl::Status LoadFrom(Node& source);

  const Settings& settings_;
  std::mutex nodes_mutex_;
  std::map<Address, Node> nodes_;
  Node& seed_;
  bool clustered_ = false;
  std::array<std::atomic<Node*>, kSlots> owners_;
  std::atomic<bool> doubted_ = false;

  std::mutex refresh_mutex_;
  std::vector<Node*> members_;  // The seed, and the nodes of the last map.
  std::size_t refreshes_ = 0;
  Clock::time_point next_refresh_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_TOPOLOGY_H_
