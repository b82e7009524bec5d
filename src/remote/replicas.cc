#include "remote/replicas.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

namespace once::remote {
namespace {

constexpr std::chrono::milliseconds kPollInterval(1000);
constexpr std::chrono::milliseconds kPollIntervalWhileBlocked(50);

// A poll opens its own connections, since its caller holds a pooled one and has little time.
auto OpenBriefly(const Address& address, const Settings& settings) {
  const auto timeout = (settings.options.timeout + std::chrono::milliseconds(3)) / 4;
  return Connection::Open(address, settings, timeout);
}

bool ReachesMajority(const std::set<Address>& voters, const Settings& settings) {
  const std::size_t majority = voters.size() / 2 + 1;
  std::size_t reached = 0;
  for (const Address& voter : voters) {
    if (OpenBriefly(voter, settings).ok() && ++reached == majority) return true;
  }
  return false;
}

Candidacy AskReplica(const Address& address, const std::set<Address>& voters,
                     const Settings& settings) {
  const auto connection = OpenBriefly(address, settings);
  // A stopped replica does not stand for election until it has restarted and reached its primary.
  // But a firewall also refuses connections, and may have cut off this process with the primary.
  if (NothingListens(connection.status()) && ReachesMajority(voters, settings)) {
    return Candidacy::kNone;
  }
  if (!connection.ok()) return Candidacy::kCurrent;
  const absl::StatusOr<Reply> reply = (*connection)->Call({"INFO"});
  if (!reply.ok()) return Candidacy::kCurrent;
  const absl::StatusOr<ServerInfo> info = ReadServerInfo(reply->text().value_or(""));
  return info.ok() ? info->candidacy : Candidacy::kCurrent;
}

}  // namespace

void Replicas::List(const std::vector<Address>& listed, Voters voters) {
  const internal::MutexLock lock(mutex_);
  voters_ = std::move(voters);
  if (std::ranges::is_permutation(listed, listed_)) return;
  listed_ = listed;
  poll_ = {};
  next_poll_ = {};
  Publish();
}

void Replicas::Note(const ReplicaCounts& counts) {
  internal::MutexLock lock(mutex_);
  counts_ = counts;
  given_up_ = std::min(given_up_, counts.online - counts.acking);
  const bool all_acking = std::ssize(listed_) <= counts.acking;
  if (all_acking) {
    poll_ = {};
    next_poll_ = {};
  }
  Publish();
  if (all_acking || Clock::now() < next_poll_) return;

  const std::vector<Address> asked = listed_;
  const Voters voters = voters_;
  const Clock::time_point mine = Clock::now() + settings_.options.timeout;
  next_poll_ = mine;  // Other threads go on with the last poll meanwhile.
  lock.unlock();
  const Poll poll = Ask(asked, voters);
  lock.lock();
  if (next_poll_ != mine) return;  // The replicas have changed since.
  poll_ = poll;
  Publish();
  next_poll_ =
      Clock::now() + (lacking_ || poll.stale > 0 ? kPollIntervalWhileBlocked : kPollInterval);
}

void Replicas::StopHoping() {
  const internal::MutexLock lock(mutex_);
  given_up_ = counts_.online - counts_.acking;
  Publish();
}

Replicas::Poll Replicas::Ask(const std::vector<Address>& listed, const Voters& voters) const {
  Poll poll;
  for (const Address& address : listed) {
    const Candidacy candidacy = AskReplica(address, *voters, settings_);
    if (candidacy == Candidacy::kNone) ++poll.unelectable;
    if (candidacy == Candidacy::kStale) ++poll.stale;
  }
  return poll;
}

void Replicas::Publish() {
  const int listed = static_cast<int>(listed_.size());
  int required = counts_.acking + poll_.stale;
  // A silent replica counts only if the primary has lost one. Otherwise it is busy with its copy.
  if (listed > counts_.attached) required = std::max(required, listed - poll_.unelectable);
  required_ = required;
  wanted_ = std::max(required, counts_.online - given_up_);
  lacking_ = required > counts_.online;
  changing_ = std::max(listed, counts_.attached) > counts_.acking;
  agree_ = listed == counts_.online;
}

}  // namespace once::remote
