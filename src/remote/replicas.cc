#include "remote/replicas.h"

#include <algorithm>
#include <chrono>
#include <iterator>

namespace once::remote {
namespace {

constexpr std::chrono::milliseconds kPollInterval(1000);
constexpr std::chrono::milliseconds kPollIntervalWhileLacking(50);

// It opens a connection of its own, since the caller holds one of a pool's and has little time.
Candidacy AskReplica(const Address& address, const Settings& settings) {
  const auto timeout = (settings.options.timeout + std::chrono::milliseconds(3)) / 4;
  const auto connection = Connection::Open(address, settings, timeout);
  // A replica that starts again does not stand for election before it has reached its primary.
  if (NothingListens(connection.status())) return Candidacy::kNone;
  if (!connection.ok()) return Candidacy::kCurrent;
  const absl::StatusOr<Reply> reply = (*connection)->Call({"INFO"});
  if (!reply.ok()) return Candidacy::kCurrent;
  const absl::StatusOr<ServerInfo> info = ReadServerInfo(reply->text().value_or(""));
  return info.ok() ? info->candidacy : Candidacy::kCurrent;
}

}  // namespace

void Replicas::List(const std::vector<Address>& listed) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::is_permutation(listed, listed_)) return;
  listed_ = listed;
  poll_ = {};
  next_poll_ = {};
  Publish();
}

void Replicas::Note(const ReplicaCounts& counts) {
  std::unique_lock lock(mutex_);
  counts_ = counts;
  given_up_ = std::min(given_up_, counts.online - counts.acking);
  const bool all_attached = std::ssize(listed_) <= counts.attached;
  if (all_attached) {
    poll_ = {};
    next_poll_ = {};
  }
  Publish();
  if (all_attached || Clock::now() < next_poll_) return;

  const std::vector<Address> asked = listed_;
  const Clock::time_point mine = Clock::now() + settings_.options.timeout;
  next_poll_ = mine;  // Other threads go on with the last poll meanwhile.
  lock.unlock();
  const Poll poll = Ask(asked);
  lock.lock();
  if (next_poll_ != mine) return;  // The replicas have changed since.
  poll_ = poll;
  Publish();
  next_poll_ = Clock::now() + (lacking_ ? kPollIntervalWhileLacking : kPollInterval);
}

void Replicas::StopHoping() {
  const std::lock_guard lock(mutex_);
  given_up_ = counts_.online - counts_.acking;
  Publish();
}

Replicas::Poll Replicas::Ask(const std::vector<Address>& listed) const {
  Poll poll;
  for (const Address& address : listed) {
    const Candidacy candidacy = AskReplica(address, settings_);
    if (candidacy == Candidacy::kNone) ++poll.unelectable;
    if (candidacy == Candidacy::kStale) ++poll.stale;
  }
  return poll;
}

void Replicas::Publish() {
  const int listed = static_cast<int>(listed_.size());
  int required = counts_.acking;
  if (listed > counts_.attached) {
    // An election prefers a replica that acknowledges to a stale one.
    const int outranked = counts_.acking > 0 ? poll_.stale : 0;
    required = std::max(required, listed - poll_.unelectable - outranked);
  }
  required_ = required;
  wanted_ = std::max(required, counts_.online - given_up_);
  lacking_ = required > counts_.online;
  changing_ = std::max(listed, counts_.attached) > counts_.acking;
  agree_ = listed == counts_.online;
}

}  // namespace once::remote
