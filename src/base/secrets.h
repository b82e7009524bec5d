// Hashing and comparing secrets, with OpenSSL.

#ifndef ONCE_BASE_SECRETS_H_
#define ONCE_BASE_SECRETS_H_

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace once::internal {

using Digest = std::array<char, 32>;

template <std::size_t kSize>
std::string_view View(const std::array<char, kSize>& bytes) {
  return {bytes.data(), kSize};
}

Digest Sha256(std::string_view bytes);

// Throws `std::bad_alloc` if OpenSSL has no memory.
Digest HmacSha256(std::string_view key, std::string_view message);

// The time that this takes depends only on the sizes.
bool SameSecret(std::string_view left, std::string_view right);

// Fills `out` from this thread's `RandomPool`, which keeps no copy.
void DrawSecret(std::span<char> out);

}  // namespace once::internal

#endif  // ONCE_BASE_SECRETS_H_
