// The servers of a deployment, and which of them has each cluster slot. A lone server has them all.

#ifndef ONCE_REMOTE_TOPOLOGY_H_
#define ONCE_REMOTE_TOPOLOGY_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "remote/connection.h"
#include "remote/guesses.h"
#include "remote/layout.h"
#include "remote/pool.h"
#include "remote/replicas.h"
#include "remote/reply.h"
#include "remote/url.h"

namespace once::remote {

struct SlotRange {
  ClusterSlot first = 0;
  ClusterSlot last = 0;
  Address primary;
  std::vector<Address> replicas;  // Those that the cluster has not given up on.
};

// In the next two functions, `source` is the node that answered. An empty host means its host.

// Reads the reply to CLUSTER SLOTS.
absl::StatusOr<std::vector<SlotRange>> ParseSlots(ReplyView reply, const Address& source);

// The node that an error such as "MOVED 3999 10.0.0.5:6379" names.
std::optional<Address> ParseRedirect(std::string_view error, const Address& source);

// One server: a pool of connections to it, and what is known of its health. Safe from any thread.
class Node {
 public:
  Node(Address address, const Settings& settings)
      : address_(std::move(address)), settings_(settings) {}

  // An idle connection, or a new one that has passed `Inspect`. If the pool is at its limit, waits.
  absl::StatusOr<Pool::Loan> Borrow();
  // The connection must have no reply outstanding.
  void Return(Pool::Loan loan) { pool_.Return(std::move(loan)); }
  void CloseIdle() { pool_.CloseIdle(); }

  // Records the reply to INFO. Fails if `ReadServerInfo` finds the server unfit for the store.
  absl::Status Inspect(ReplyView info);
  // Whether a caller should send INFO along with its commands: about once a second, after anything
  // has gone wrong, and while a replica is joining.
  [[nodiscard]] bool due() const {
    return suspect_ || replicas_.changing() || Clock::now() >= next_inspection_.load();
  }
  void Suspect() { suspect_ = true; }

  [[nodiscard]] Replicas& replicas() { return replicas_; }
  [[nodiscard]] ServerClock& clock() { return clock_; }
  [[nodiscard]] bool suspect() const { return suspect_; }
  [[nodiscard]] bool in_cluster() const { return in_cluster_; }
  [[nodiscard]] bool primary() const { return primary_; }
  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  // The same error, saying which server it came from.
  [[nodiscard]] absl::Status Blame(const absl::Status& failure) const;

 private:
  absl::StatusOr<std::unique_ptr<Connection>> Open();

  const Address address_;
  const Settings& settings_;
  ServerClock clock_;
  Replicas replicas_{settings_};
  Pool pool_{settings_.options};

  std::atomic<Clock::time_point> next_inspection_{};
  std::atomic<bool> suspect_ = false;
  std::atomic<bool> unfit_ = false;  // The last inspection failed.
  std::atomic<bool> in_cluster_ = false;
  std::atomic<bool> primary_ = true;
};

// Safe from any thread, once `Discover` has returned. A node lives as long as the topology.
class Topology {
 public:
  explicit Topology(const Settings& settings);

  // Reaches the URL's server, learns whether it is part of a cluster, and inspects the others.
  absl::Status Discover();

  [[nodiscard]] bool clustered() const { return clustered_; }
  [[nodiscard]] Node& OwnerOf(ClusterSlot slot) const { return *owners_[slot]; }
  void SetOwner(ClusterSlot slot, Node& node) { owners_[slot] = &node; }
  Node& NodeAt(const Address& address);

  // The first slot of the next primary, with primaries in the order of their first slots.
  [[nodiscard]] std::optional<ClusterSlot> NextPrimaryAfter(ClusterSlot slot) const;

  // Says that the map of cluster slots may be out of date.
  void Doubt() { doubted_ = clustered_; }
  // Reloads a doubted map, unless another thread is reloading it or has just done so.
  void RefreshIfDoubted();

 private:
  absl::Status LoadFrom(Node& source) ABSL_EXCLUSIVE_LOCKS_REQUIRED(refresh_mutex_);

  const Settings& settings_;
  internal::Mutex nodes_mutex_;
  std::map<Address, Node> nodes_ ABSL_GUARDED_BY(nodes_mutex_);
  Node& seed_;  // The server that the URL names.
  bool clustered_ = false;
  std::array<std::atomic<Node*>, kSlots> owners_;
  std::atomic<bool> doubted_ = false;

  internal::Mutex refresh_mutex_;
  // The seed, and the nodes of the last map.
  std::vector<Node*> members_ ABSL_GUARDED_BY(refresh_mutex_);
  std::size_t refreshes_ ABSL_GUARDED_BY(refresh_mutex_) = 0;
  Clock::time_point next_refresh_ ABSL_GUARDED_BY(refresh_mutex_);
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_TOPOLOGY_H_
