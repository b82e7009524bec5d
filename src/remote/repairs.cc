#include "remote/repairs.h"

#include <chrono>
#include <exception>
#include <utility>

#include "base/out_of_memory.h"
#include "base/process.h"
#include "rules/request_entry.h"

namespace once::remote {

using internal::Change;
using internal::Current;
using internal::RequestEntry;

std::optional<Undo> Undo::Of(internal::Space space, const Current& before, const Change& change) {
  Undo undo;
  undo.request_ = space == internal::kRequestSpace;
  if (!undo.request_ && space != internal::kLockSpace) return std::nullopt;
  if (change.kind != Change::Kind::kPut || !change.takes_fence) return std::nullopt;
  undo.secret_ = undo.request_ ? RequestEntry::Decode(change.value).attempt : change.value;
  undo.before_ = before.value;
  undo.deadline_before_ = before.deadline;
  return undo;
}

bool Undo::Happened(const Current& current) const {
  if (!request_) return current.value == secret_;
  const RequestEntry entry = RequestEntry::Decode(current.value);
  return entry.open() && entry.attempt == secret_;
}

bool Undo::Lapsed(const Current& current) const {
  return request_ && Happened(current) &&
         RequestEntry::Decode(current.value).UnknownAt(current.now);
}

Change Undo::Apply(const Current& current, internal::RequestRules& rules) const {
  Change change;
  if (!Happened(current)) {
    if (current.value != before_) return Change::Keep();
    // The write may still be on its way. It fails once a higher fencing number has been taken.
    change = current.exists ? Change::SetDeadline(current.deadline) : Change::Erase();
    change.takes_fence = true;
  } else if (RequestEntry::Decode(before_).open()) {
    // The begin took over an attempt whose work may have happened, so the request must stay
    // unknown.
    change = Change::Put(before_, deadline_before_);
  } else {
    change = request_ ? rules.Release(current, secret_) : Change::Erase();
  }
  change.ignores_memory_limit = true;
  return change;
}

namespace {

constexpr std::chrono::milliseconds kPause(50);

}  // namespace

void Repairs::Finish() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  const internal::MutexLock lock(mutex_);
  while (!waiting_.empty() && RunFirst()) {
  }
  waiting_.clear();
}

void Repairs::Add(Repair repair) {
  const internal::MutexLock lock(mutex_);
  if (waiting_.size() >= kMaxWaiting) return;
  try {
    waiting_.push_back(std::move(repair));
    if (!thread_.joinable()) {
      thread_ = internal::StartThread("once-repair",
                                      [this](const std::stop_token& stop) { Serve(stop); });
    }
  } catch (const std::exception&) {
    return;  // No memory, or no thread. The next call tries again to start one.
  }
  added_.notify_one();
}

void Repairs::Serve(const std::stop_token& stop) {
  internal::MutexLock lock(mutex_);
  const auto has_work = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !waiting_.empty(); };
  while (added_.wait(lock, stop, has_work) && !stop.stop_requested()) {
    if (!RunFirst()) added_.wait_for(lock, stop, kPause, [] { return false; });
  }
}

bool Repairs::RunFirst() {
  Repair& repair = waiting_.front();
  mutex_.unlock();
  bool done = false;
  internal::WithinMemory([&] { done = !absl::IsUnavailable(repair()); });
  mutex_.lock();
  if (done) {
    waiting_.pop_front();
  } else {
    waiting_.splice(waiting_.end(), waiting_, waiting_.begin());
  }
  return done;
}

}  // namespace once::remote
