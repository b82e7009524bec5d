#include "resp/waiters.h"

#include <algorithm>
#include <optional>

#include "absl/cleanup/cleanup.h"

namespace once::resp {
namespace {

using internal::End;
using internal::Key;
using internal::MutexLock;
using internal::Position;
using internal::Transaction;

// A waiter's own record, and for each key the nodes of its queue and of its place there.
constexpr size_t kWaitBytes = 128;
constexpr size_t kPlaceBytes = 160;

std::string NameOf(const Key& key) {
  return std::string(1, static_cast<char>(key.space)).append(key.text);
}

}  // namespace

void PopElement(Transaction& transaction, const Key& key, const internal::Collection& list, End end,
                absl::FunctionRef<void(std::string_view)> take) {
  const size_t rank = end == End::kFront ? 0 : list.size() - 1;
  list.Visit(rank, 1, end, [&](const internal::Member& member) {
    take(member.value);
    return false;
  });
  transaction.EraseRanks(key, rank, 1);
}

void Waiter::Join(Waiters& waiters, const Key& key) {
  // All that can throw comes first, so that no empty queue is left behind.
  std::list<Waiter*> place{this};
  const auto [queue, is_new] = waiters.queues_.try_emplace(NameOf(key));
  if (is_new) {
    queue->second.hash = key.hash;
    ++waiters.QueuesNear(key.hash);
  }
  if (wait_->places.empty()) ++waiters.count_;
  wait_->places.push_back({&*queue, place.begin()});
  wait_->bytes += kPlaceBytes + key.text.size();
  queue->second.waiters.splice(queue->second.waiters.end(), place);
}

void Waiter::Unlink(Waiters& waiters) {
  if (wait_->places.empty()) return;
  for (const Place& place : wait_->places) {
    auto& [name, queue] = *place.queue;
    queue.waiters.erase(place.at);
    if (!queue.waiters.empty()) continue;
    --waiters.QueuesNear(queue.hash);
    waiters.queues_.erase(waiters.queues_.find(name));
  }
  wait_->places.clear();
  --waiters.count_;
}

Waiter::~Waiter() {
  // Even if the wait has been answered, the unit that served it may still be calling `wake_`.
  const MutexLock lock(waiters_.mutex_);
  if (active()) Unlink(waiters_);
}

void Waiter::Leave() {
  if (!active()) return;
  const MutexLock lock(waiters_.mutex_);
  Unlink(waiters_);
}

void Waiter::TimeOut() {
  Leave();
  if (state_ == State::kWaiting) state_ = State::kTimedOut;
}

void Waiter::Answer(Reply& reply, Position& position) {
  if (state_ == State::kServed) {
    position = std::max(position, wait_->position);
    reply.Array(2);
    reply.Bulk(wait_->key);
    reply.Bulk(wait_->element);
  } else {
    reply.NullArray();
  }
  wait_.reset();
  state_ = State::kIdle;
}

void Handoffs::Remember(const Key& key) {
  pushed_.push_back(NameOf(key));
  pending_ = true;
}

void Handoffs::Enlist(Waiter& waiter, std::span<const Key> keys, End end,
                      WaitClock::time_point deadline) {
  wait_ = std::make_unique<Waiter::Wait>(Waiter::Wait{end, deadline, kWaitBytes});
  wait_->places.reserve(keys.size());
  enlisting_ = &waiter;
  keys_ = keys;
  pending_ = true;
}

void Handoffs::Drop() {
  ClearForReuse(pushed_, 4096);
  ClearForReuse(handoffs_, 4096);
  enlisting_ = nullptr;
  wait_.reset();
  pending_ = false;
}

// Both kinds of commit hold the mutex throughout, so that nobody acts on what may yet be undone.
absl::Status Handoffs::Commit(Transaction& transaction, Position& position) {
  const absl::Cleanup drop = [this] { Drop(); };
  return enlisting_ != nullptr ? CommitWait(transaction, position)
                               : CommitPushes(transaction, position);
}

absl::Status Handoffs::CommitWait(Transaction& transaction, Position& position) {
  Waiter& waiter = *enlisting_;
  const MutexLock lock(waiters_.mutex_);
  waiter.wait_ = std::move(wait_);
  absl::Cleanup undo = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    waiter.Unlink(waiters_);
    waiter.wait_.reset();
  };
  for (const Key& key : keys_) waiter.Join(waiters_, key);
  absl::Status status = transaction.CommitWithoutUpkeep(position);
  if (status.ok()) {
    std::move(undo).Cancel();
    waiter.state_ = Waiter::State::kWaiting;
  }
  return status;
}

absl::Status Handoffs::CommitPushes(Transaction& transaction, Position& position) {
  MutexLock lock(waiters_.mutex_);
  const uint64_t round = ++waiters_.round_;
  for (const std::string& name : pushed_) {
    const auto queue = waiters_.queues_.find(name);
    if (queue != waiters_.queues_.end() && std::exchange(queue->second.round, round) != round) {
      PopFor(*queue, transaction);
    }
  }
  if (handoffs_.empty()) {
    lock.unlock();
    return transaction.CommitWithoutUpkeep(position);
  }
  absl::Status status = transaction.CommitWithoutUpkeep(position);
  if (!status.ok()) return status;
  for (Handoff& handoff : handoffs_) {
    Waiter& waiter = *handoff.waiter;
    waiter.Unlink(waiters_);
    if (handoff.skipped) continue;
    waiter.wait_->key = std::move(handoff.key);
    waiter.wait_->element = std::move(handoff.element);
    waiter.wait_->position = position;
    // From here on, its own thread may answer and free the wait.
    waiter.state_ = Waiter::State::kServed;
    waiter.wake_();
  }
  return status;
}

void Handoffs::PopFor(Waiters::Queues::value_type& queue, Transaction& transaction) {
  const std::string_view name = queue.first;
  const Key key =
      transaction.engine().MakeKey(static_cast<internal::Space>(name[0]), name.substr(1));
  for (Waiter* const waiter : queue.second.waiters) {
    const std::optional<internal::Entry> entry = transaction.Get(key);
    if (!entry || entry->type() != internal::Type::kList || !transaction.status().ok()) return;
    if (std::exchange(waiter->wait_->round, waiters_.round_) == waiters_.round_) continue;
    // Its own thread may not have seen it go yet.
    Handoff& handoff = handoffs_.emplace_back(Handoff{waiter, waiter->gone_()});
    if (handoff.skipped) continue;
    handoff.key = key.text;
    PopElement(transaction, key, entry->collection(), waiter->wait_->end,
               [&](std::string_view element) { handoff.element = element; });
  }
}

}  // namespace once::resp
