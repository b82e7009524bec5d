// How many of a primary's replicas must acknowledge an answer before a caller gets it.
//
// WAIT takes a number and cannot name replicas. The number covers:
// - Each replica that acknowledges. One that is making its first copy cannot, although the primary
//   calls it online while it loads the copy.
// - Each replica that the cluster lists and might elect, although the primary has lost it. The
//   primary may be the one that is cut off. Only the replica knows, so it is asked.

#ifndef ONCE_REMOTE_REPLICAS_H_
#define ONCE_REMOTE_REPLICAS_H_

#include <atomic>
#include <mutex>
#include <vector>

#include "remote/connection.h"
#include "remote/server_info.h"

namespace once::remote {

// Safe from any thread.
class Replicas {
 public:
  explicit Replicas(const Settings& settings) : settings_(settings) {}

  // Takes in the replicas that the cluster lists.
  void List(const std::vector<Address>& listed);
  // Takes in the primary's INFO. If a listed replica is missing from it, this may ask them all.
  void Note(const ReplicaCounts& counts);
  // Takes in how a wait for the replicas ended.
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
  // Whether a replica is on its way in, and must count as soon as it has arrived.
  [[nodiscard]] bool changing() const { return changing_; }
  [[nodiscard]] bool agree_with_list() const { return agree_; }

 private:
  // What the listed replicas said of themselves. One that did not answer is in neither count.
  struct Poll {
    int unelectable = 0;
    int stale = 0;
  };

  [[nodiscard]] Poll Ask(const std::vector<Address>& listed) const;
  // Sets the atomics from the rest. The caller holds the mutex.
  void Publish();

  const Settings& settings_;

  std::mutex mutex_;
  std::vector<Address> listed_;
  ReplicaCounts counts_;
  int given_up_ = 0;  // Online replicas that have acknowledged nothing, although they were asked.
  Poll poll_;
  Clock::time_point next_poll_;

  std::atomic<int> required_ = 0;
  std::atomic<int> wanted_ = 0;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> lacking_ = false;
  std::atomic<bool> changing_ = false;
  std::atomic<bool> agree_ = true;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_REPLICAS_H_
