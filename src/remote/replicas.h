// How many of a primary's replicas must acknowledge an answer before a caller gets it.
//
// WAIT takes a number and cannot name replicas. The number covers:
// - Each replica that acknowledges. A replica that is loading its first copy cannot acknowledge,
//   although the primary calls it online.
// - Each other replica that the cluster lists and might elect. Voters do not compare what the
//   candidates hold, so a stale replica can win even against a current one. Only the replica knows
//   whether it would stand for election, so the store asks it.

#ifndef ONCE_REMOTE_REPLICAS_H_
#define ONCE_REMOTE_REPLICAS_H_

#include <atomic>
#include <memory>
#include <set>
#include <vector>

#include "base/mutex.h"
#include "remote/connection.h"
#include "remote/server_info.h"

namespace once::remote {

// Safe from any thread.
class Replicas {
 public:
  // All of the cluster's primaries, which vote in its elections.
  using Voters = std::shared_ptr<const std::set<Address>>;

  explicit Replicas(const Settings& settings) : settings_(settings) {}

  // Records the replicas that the cluster lists.
  void List(const std::vector<Address>& listed, Voters voters);
  // Records the primary's INFO. If fewer replicas acknowledge than are listed, this may ask each.
  void Note(const ReplicaCounts& counts);
  // Records whether the last wait for the replicas failed.
  void set_stalled(bool stalled) { stalled_ = stalled; }

  // Fewer acknowledgements than this are a failure.
  [[nodiscard]] int required() const { return required_; }
  // How many to ask for. An online replica that has acknowledged nothing may be loading its copy,
  // or may be ready to take over, so it is included until a wait for it has timed out.
  [[nodiscard]] int wanted() const { return wanted_; }
  // Says that such a wait has timed out.
  void StopHoping();

  // Whether a wait is likely to fail, so that a write would be made and then reported as an error.
  [[nodiscard]] bool blocked() const { return stalled_ || lacking_; }
  // Whether a replica is joining, and must be counted from its first acknowledgement.
  [[nodiscard]] bool changing() const { return changing_; }
  [[nodiscard]] bool agree_with_list() const { return agree_; }

 private:
  // What the listed replicas said of themselves. One that did not answer is in neither count.
  struct Poll {
    int unelectable = 0;
    int stale = 0;
  };

  [[nodiscard]] Poll Ask(const std::vector<Address>& listed, const Voters& voters) const;
  // Sets the atomic members from the guarded ones.
  void Publish() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Settings& settings_;

  internal::Mutex mutex_;
  std::vector<Address> listed_ ABSL_GUARDED_BY(mutex_);
  Voters voters_ ABSL_GUARDED_BY(mutex_);
  ReplicaCounts counts_ ABSL_GUARDED_BY(mutex_);
  // Online replicas that have acknowledged nothing, although they were asked.
  int given_up_ ABSL_GUARDED_BY(mutex_) = 0;
  Poll poll_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point next_poll_ ABSL_GUARDED_BY(mutex_);

  std::atomic<int> required_ = 0;
  std::atomic<int> wanted_ = 0;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> lacking_ = false;  // More replicas are required than are online.
  std::atomic<bool> changing_ = false;
  std::atomic<bool> agree_ = true;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_REPLICAS_H_
