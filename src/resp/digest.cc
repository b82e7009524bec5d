#include "resp/digest.h"

#include <openssl/err.h>
#include <openssl/sha.h>

#include <new>

#include "absl/strings/escaping.h"

namespace once::resp {
namespace {

template <size_t kBytes>
std::array<unsigned char, kBytes> Digest(decltype(SHA256) function, std::string_view bytes) {
  std::array<unsigned char, kBytes> digest{};
  const auto* const data = reinterpret_cast<const unsigned char*>(bytes.data());
  // Two digests that had failed would be equal, and so any password would be right.
  if (function(data, bytes.size(), digest.data()) == nullptr) {
    ERR_clear_error();  // This thread's next TLS call would mistake the error for its own.
    throw std::bad_alloc();
  }
  return digest;
}

}  // namespace

Sha256Digest Sha256(std::string_view bytes) { return Digest<SHA256_DIGEST_LENGTH>(SHA256, bytes); }

std::string Sha1Hex(std::string_view bytes) {
  const auto digest = Digest<SHA_DIGEST_LENGTH>(SHA1, bytes);
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace once::resp
