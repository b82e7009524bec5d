#include "api/tether.h"

#include <chrono>
#include <cstddef>
#include <thread>
#include <utility>

namespace once::internal {
namespace {

thread_local const Pin* innermost = nullptr;

}  // namespace

Pin::Pin(Tether* tether) : tether_(tether), outer_(std::exchange(innermost, this)) {
  if (tether_ != nullptr) ++tether_->pins;
}

Pin::~Pin() {
  if (tether_ != nullptr) --tether_->pins;
  innermost = outer_;
}

int Pin::OfThisThread(const Tether& tether) {
  int count = 0;
  for (const Pin* pin = innermost; pin != nullptr; pin = pin->outer_) {
    if (pin->tether_ == &tether) ++count;
  }
  return count;
}

Tethers::Tethers() {
  for (auto& tether : tethers_) tether = std::make_shared<Tether>();
}

const std::shared_ptr<Tether>& Tethers::ForThisThread() const {
  static std::atomic<std::size_t> threads = 0;
  thread_local const std::size_t kNumber = threads++;
  return tethers_[kNumber % tethers_.size()];
}

void Tethers::Cut() {
  for (const auto& tether : tethers_) tether->cut = true;
  if (fork_guard_.forked()) return;  // The threads that had pins are the parent's.
  for (const auto& tether : tethers_) {
    // A pinned call may have run the callback that is closing the store.
    const int own = Pin::OfThisThread(*tether);
    while (tether->pins > own) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace once::internal
