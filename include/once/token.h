// A one-time token: a version 4 UUID, with 122 bits from a cryptographic generator.

#ifndef ONCE_TOKEN_H_
#define ONCE_TOKEN_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "once/prerequisites.h"

namespace once {

// A small value, cheap to copy. It has no `operator<<`, so that it does not slip into a log.
class Token {
 public:
  using Bytes = std::array<std::uint8_t, 16>;

  // The nil token, which no store issues or accepts.
  constexpr Token() = default;
  constexpr explicit Token(const Bytes& bytes) : bytes_(bytes) {}

  // Reads the 36-character form, in either letter case. Anything else gives nothing.
  [[nodiscard]] static std::optional<Token> Parse(std::string_view text);

  // The lower-case form, such as "3f2b8c1e-7a4d-4e9b-a1c6-5d0e8f7b2a93".
  [[nodiscard]] std::string ToString() const;
  [[nodiscard]] constexpr const Bytes& bytes() const& { return bytes_; }
  [[nodiscard]] constexpr Bytes bytes() const&& { return bytes_; }

  friend constexpr auto operator<=>(const Token&, const Token&) = default;

 private:
  alignas(8) Bytes bytes_{};
};

}  // namespace once

#endif  // ONCE_TOKEN_H_
