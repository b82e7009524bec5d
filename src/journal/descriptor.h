#ifndef ONCE_JOURNAL_DESCRIPTOR_H_
#define ONCE_JOURNAL_DESCRIPTOR_H_

#include <string>
#include <utility>

namespace once::journal {

// Owns a file descriptor that no child process keeps. A child that did would hold the folder's lock
// after its parent had died, and pin the space of files that compaction had removed.
class Descriptor {
 public:
  // Calls openat(2). A file that this creates is private to the user. On failure, get() is negative
  // and errno says why.
  Descriptor(int folder, const std::string& name, int flags);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  // Must not run in a forked child, where the number may have come to mean another file.
  ~Descriptor();

  int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_DESCRIPTOR_H_
