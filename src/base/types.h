// The small types that every layer shares.

#ifndef ONCE_BASE_TYPES_H_
#define ONCE_BASE_TYPES_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

namespace once::internal {

// A time on the store's clock, or a duration. An entry is live while now <= its deadline.
using Millis = std::int64_t;
inline constexpr Millis kNever = std::numeric_limits<Millis>::max();

// A namespace. Equal keys in different spaces are different entries.
enum class Space : std::uint8_t {};
inline constexpr std::size_t kSpaces = 32;
// The table is quickest with this space. Its keys are 16 random bytes, which outsiders do not
// choose. An entry of this space that has no box is called plain.
inline constexpr Space kRandomSpace{0};

enum class Type : std::uint8_t { kString, kHash, kSet, kSortedSet, kList };

// A number that one thread changes, under a lock, and any thread may read.
template <typename T>
class Tally {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void Set(T value) { value_.store(value, std::memory_order_relaxed); }
  void Add(std::int64_t change) { Set(get() + static_cast<T>(change)); }

 private:
  std::atomic<T> value_{};
};

template <typename T>
T Load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Up to 8 bytes as a number, padded with zeros.
inline std::uint64_t LoadPadded(std::string_view text) {
  const std::size_t size = text.size();
  const char* const data = text.data();
  if (size >= 4) [[likely]] {
    return Load<std::uint32_t>(data) | std::uint64_t{Load<std::uint32_t>(data + size - 4)}
                                           << (8 * (size - 4));
  }
  if (size == 0) return 0;
  const auto byte = [data](std::size_t at) {
    return std::uint64_t{Load<std::uint8_t>(data + at)} << (8 * at);
  };
  return byte(0) | byte(size / 2) | byte(size - 1);
}

}  // namespace once::internal

#endif  // ONCE_BASE_TYPES_H_
