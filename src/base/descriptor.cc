#include "base/descriptor.h"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <utility>

namespace once::internal {

// An object of this class holds the list's lock. So does a fork, so that the child sees exactly
// the descriptors that are open.
class Descriptor::List {
 public:
  List() {
    [[maybe_unused]] static const int kRegistered =
        pthread_atfork([] { mutex_.lock(); }, [] { mutex_.unlock(); },
                       [] {
                         while (first_ != nullptr) close(Remove(*first_));
                         mutex_.unlock();
                       });
    mutex_.lock();
  }
  ~List() { mutex_.unlock(); }
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  static void Add(Descriptor& descriptor, int fd) {
    if (fd < 0) return;
    descriptor.fd_ = fd;
    descriptor.previous_ = nullptr;
    descriptor.next_ = std::exchange(first_, &descriptor);
    if (descriptor.next_ != nullptr) descriptor.next_->previous_ = &descriptor;
  }

  // Makes `descriptor` invalid, and returns the number that it had.
  static int Remove(Descriptor& descriptor) {
    if (!descriptor.valid()) return -1;
    Descriptor* const previous = descriptor.previous_;
    (previous != nullptr ? previous->next_ : first_) = descriptor.next_;
    if (descriptor.next_ != nullptr) descriptor.next_->previous_ = previous;
    return std::exchange(descriptor.fd_, -1);
  }

 private:
  // Neither has a destructor, so a store with static storage may close its files at any time.
  static inline constinit std::mutex mutex_;
  static inline constinit Descriptor* first_ = nullptr;
};

Descriptor::Descriptor(absl::FunctionRef<int()> open) {
  const List locked;
  List::Add(*this, open());
}

Descriptor::Descriptor(Descriptor&& other) noexcept {
  const List locked;
  List::Add(*this, List::Remove(other));
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  const List locked;
  const int mine = List::Remove(*this);
  List::Add(*this, List::Remove(other));
  List::Add(other, mine);
  return *this;
}

Descriptor::~Descriptor() {
  if (!valid()) return;
  const List locked;
  close(List::Remove(*this));
}

int Descriptor::Release() {
  const List locked;
  return List::Remove(*this);
}

}  // namespace once::internal
