// UUID text to 16 bytes and back.

#ifndef ONCE_BASE_UUID_H_
#define ONCE_BASE_UUID_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/types.h"

namespace once::internal {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t kUuidSize = 36;
inline constexpr std::size_t kDashlessUuidSize = 32;

// Sixteen bytes, in memory order.
struct Bits {
  std::uint64_t lo = 0;
  std::uint64_t hi = 0;

  friend bool operator==(const Bits&, const Bits&) = default;
};

struct Spelling {
  bool dashed = true;
  bool upper = false;

  [[nodiscard]] std::size_t size() const { return dashed ? kUuidSize : kDashlessUuidSize; }
  friend bool operator==(const Spelling&, const Spelling&) = default;
};

// Reads 32 hexadecimal digits, 16 at a time.
class UuidReader {
 public:
  // `text` has 36 readable bytes if `dashed`, and 32 if not.
  [[gnu::always_inline]] UuidReader(const char* text, bool dashed) {
    const auto eight = [text](int at) { return Load<std::uint64_t>(text + at); };
    const auto fours = [text](int at) {
      return Load<std::uint32_t>(text + at) | std::uint64_t{Load<std::uint32_t>(text + at + 5)}
                                                  << 32;
    };
    if (dashed) {
      dashes_ = text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
      bits_ = {Read(Words{eight(0), fours(9)}), Read(Words{fours(19), eight(28)})};
    } else {
      bits_ = {Read(Words{eight(0), eight(8)}), Read(Words{eight(16), eight(24)})};
    }
  }

  [[nodiscard]] bool valid() const { return dashes_ && !Any(invalid_); }
  [[nodiscard]] bool has_lower() const { return Any(lower_); }
  [[nodiscard]] bool has_upper() const { return Any(upper_); }
  [[nodiscard]] Bits bits() const { return bits_; }

 private:
  using Chars [[gnu::vector_size(16)]] = std::uint8_t;
  using Pairs [[gnu::vector_size(16)]] = std::uint16_t;
  using Words [[gnu::vector_size(16)]] = std::uint64_t;
  using Bytes [[gnu::vector_size(8)]] = std::uint8_t;

  static bool Any(Chars mask) {
    const auto words = std::bit_cast<Words>(mask);
    return (words[0] | words[1]) != 0;
  }

  [[gnu::always_inline]] std::uint64_t Read(Words words) {
    const auto chars = std::bit_cast<Chars>(words);
    const auto digit = std::bit_cast<Chars>(chars - '0' < 10);
    const auto lower = std::bit_cast<Chars>(chars - 'a' < 6);
    const auto upper = std::bit_cast<Chars>(chars - 'A' < 6);
    invalid_ |= ~(digit | lower | upper);
    lower_ |= lower;
    upper_ |= upper;
    const auto nibbles = std::bit_cast<Pairs>((chars & 15) + (~digit & 9));
    return std::bit_cast<std::uint64_t>(
        __builtin_convertvector(nibbles << 4 | nibbles >> 8, Bytes));
  }

  Chars invalid_{};
  Chars lower_{};
  Chars upper_{};
  bool dashes_ = true;
  Bits bits_;
};

// Reads the 36-character form, in any letter case.
[[gnu::always_inline]] inline std::optional<Bits> ReadDashedUuid(std::string_view text) {
  if (text.size() != kUuidSize) return std::nullopt;
  const UuidReader uuid(text.data(), /*dashed=*/true);
  return uuid.valid() ? std::optional(uuid.bits()) : std::nullopt;
}

// Writes `spelling.size()` bytes.
void WriteUuid(Bits bits, Spelling spelling, char* out);

}  // namespace once::internal

#endif  // ONCE_BASE_UUID_H_
