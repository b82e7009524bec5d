#include "api/renewer.h"

#include <algorithm>
#include <vector>

#include "base/out_of_memory.h"
#include "once/holding.h"

namespace once::internal {
namespace {

using std::chrono::milliseconds;

// Two renewals in a row may fail, and the third is still in time. The upper bound keeps a lease of
// centuries from overflowing the clock.
milliseconds PeriodOf(milliseconds lease) {
  return std::clamp<milliseconds>(lease / 4, milliseconds(1), std::chrono::hours(1));
}

}  // namespace

class Renewer::Membership {
 public:
  Membership(std::shared_ptr<Renewer> renewer, Renewal renewal) : renewer_(std::move(renewer)) {
    std::list<Renewal> node;
    place_ = node.insert(node.end(), std::move(renewal));
    const MutexLock lock(renewer_->mutex_);
    renewer_->WakeBy(place_->due);
    renewer_->renewals_.splice(renewer_->renewals_.end(), node);
  }
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  ~Membership() {
    if (renewer_->fork_guard_.forked()) return;  // A thread of the parent may have held the mutex.
    const MutexLock lock(renewer_->mutex_);
    renewer_->renewals_.erase(place_);
  }

 private:
  const std::shared_ptr<Renewer> renewer_;
  std::list<Renewal>::iterator place_;
};

std::shared_ptr<void> Renewer::Add(Renew renew, std::string_view name, const Token& attempt,
                                   milliseconds lease) {
  return std::make_shared<Membership>(
      shared_from_this(),
      Renewal{renew, std::string(name), attempt, lease, Clock::now() + PeriodOf(lease)});
}

void Renewer::WakeBy(Clock::time_point due) {
  if (due >= alarm_) return;
  timer_->After(std::chrono::ceil<milliseconds>(due - Clock::now()), [this, due](bool open) {
    if (open) RenewWhatIsDue(due);
  });
  alarm_ = due;
}

void Renewer::RenewWhatIsDue(Clock::time_point alarm) {
  std::vector<Renewal> due;
  {
    const MutexLock lock(mutex_);
    if (alarm != alarm_) return;  // An earlier alarm has taken this one's place.
    const Clock::time_point now = Clock::now();
    Clock::time_point next = alarm_ = Clock::time_point::max();
    for (Renewal& renewal : renewals_) {
      // Taking those that are nearly due as well keeps the passes few, however long the list is.
      if (const milliseconds period = PeriodOf(renewal.lease); renewal.due <= now + period / 2) {
        renewal.due = now + period;
        WithinMemory([&] { due.push_back(renewal); });
      }
      next = std::min(next, renewal.due);
    }
    // Without memory for this, the next request to join sets the timer again.
    WithinMemory([&] {
      AssumeHeld(mutex_);
      WakeBy(next);
    });
  }
  for (const Renewal& renewal : due) {
    renewal.renew(backend_, renewal.name, Holding::BytesOf(renewal.attempt), renewal.lease);
  }
}

}  // namespace once::internal
