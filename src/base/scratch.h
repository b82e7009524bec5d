// Room to build a key or a value in, without an allocation for one of ordinary size.

#ifndef ONCE_BASE_SCRATCH_H_
#define ONCE_BASE_SCRATCH_H_

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace once::internal {

// Returns the end of the copy. GCC 12 makes a byte loop of `std::ranges::copy`.
inline char* CopyTo(char* out, std::string_view text) { return out + text.copy(out, text.size()); }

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

#endif  // ONCE_BASE_SCRATCH_H_
