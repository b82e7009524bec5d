#include "http/fingerprint.h"

// OpenSSL 3 would rather have EVP, whose context takes longer to make and free than a small request
// takes to hash. These calls run the same assembly, allocate nothing and cannot fail.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <cstdint>
#include <string_view>

namespace once::http {

Fingerprint FingerprintOf(const Incoming& request) {
  SHA256_CTX context;
  SHA256_Init(&context);
  const auto add = [&context](std::string_view piece) {
    const std::uint64_t size = piece.size();
    SHA256_Update(&context, &size, sizeof size);
    SHA256_Update(&context, piece.data(), piece.size());
  };
  add(request.method);
  add(request.target);
  for (const std::string_view piece : request.body) add(piece);
  Fingerprint fingerprint;
  static_assert(sizeof fingerprint == SHA256_DIGEST_LENGTH);
  SHA256_Final(reinterpret_cast<unsigned char*>(fingerprint.data()), &context);
  return fingerprint;
}

}  // namespace once::http
