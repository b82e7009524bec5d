// An open file descriptor that closes itself, and that no forked child keeps.
//
// A child that kept its parent's descriptors would hold a folder's lock after the parent had died,
// pin the space of removed files, and hide the parent's death from the peers of its sockets.

#ifndef ONCE_BASE_DESCRIPTOR_H_
#define ONCE_BASE_DESCRIPTOR_H_

#include "absl/functional/function_ref.h"

namespace once::internal {

// Nothing here throws. In a forked child, every descriptor of the parent is invalid.
class Descriptor {
 public:
  // A negative `fd`, as from a failed system call, makes an invalid descriptor.
  explicit Descriptor(int fd) : Descriptor([fd] { return fd; }) {}
  // Takes what `open` returns, and keeps its errno. No fork comes in between, so `open` holds up
  // other threads, and should not wait.
  explicit Descriptor(absl::FunctionRef<int()> open);
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  [[nodiscard]] bool valid() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }
  // Gives the descriptor up without closing it.
  [[nodiscard]] int Release();

 private:
  class List;

  int fd_ = -1;
  // The valid descriptors of a process form a list.
  Descriptor* previous_ = nullptr;
  Descriptor* next_ = nullptr;
};

}  // namespace once::internal

#endif  // ONCE_BASE_DESCRIPTOR_H_
