#include "base/secrets.h"

// OpenSSL 3 would rather have EVP, whose context takes longer to make and free than a ticket takes
// to hash. The SHA256_ calls run the same assembly, allocate nothing and cannot fail.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <cstring>
#include <new>

#include "base/random.h"

namespace once::internal {

Digest Sha256(std::string_view bytes) {
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  Digest digest;
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
  return digest;
}

Digest HmacSha256(std::string_view key, std::string_view message) {
  Digest digest;
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(),
           reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr) {
    ERR_clear_error();  // This thread's next TLS call would mistake the error for its own.
    throw std::bad_alloc();
  }
  return digest;
}

bool SameSecret(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

void DrawSecret(std::span<char> out) {
  RandomPool& pool = RandomPool::OfThisThread();
  for (; out.size() >= sizeof(Bits); out = out.subspan(sizeof(Bits))) {
    const Bits bits = pool.NextSecret();
    std::memcpy(out.data(), &bits, sizeof bits);
  }
  if (out.empty()) return;
  const Bits bits = pool.NextSecret();
  std::memcpy(out.data(), &bits, out.size());
}

}  // namespace once::internal
