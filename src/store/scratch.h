// Room to build a key or a value in, without an allocation for one of ordinary size.

#ifndef ONCE_STORE_SCRATCH_H_
#define ONCE_STORE_SCRATCH_H_

#include <array>
#include <cstddef>
#include <string>

namespace once::internal {

class Scratch {
 public:
  // Clearing the bytes would cost more than most uses of them.
  Scratch() {}  // NOLINT(modernize-use-equals-default,cppcoreguidelines-pro-type-member-init)
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() = default;

  // Room for `size` bytes, valid until the next call.
  char* Reserve(std::size_t size) {
    if (size <= small_.size()) return small_.data();
    large_.resize(size);
    return large_.data();
  }

 private:
  std::string large_;
  std::array<char, 1024> small_;
};

}  // namespace once::internal

#endif  // ONCE_STORE_SCRATCH_H_
