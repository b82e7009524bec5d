// An open file descriptor that closes itself.

#ifndef ONCE_SERVER_DESCRIPTOR_H_
#define ONCE_SERVER_DESCRIPTOR_H_

#include <unistd.h>

#include <utility>

namespace once::server {

class Descriptor {
 public:
  // A negative `fd`, as from a failed system call, makes an invalid descriptor.
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (valid()) close(fd_);
  }

  bool valid() const { return fd_ >= 0; }
  int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace once::server

#endif  // ONCE_SERVER_DESCRIPTOR_H_
