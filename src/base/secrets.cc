#include "base/secrets.h"

// OpenSSL 3 would rather have EVP, whose context takes longer to make and free than a ticket takes
// to hash. The SHA256_ calls run the same assembly, allocate nothing and cannot fail.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <cstring>
#include <memory>
#include <new>

#include "base/random.h"

namespace once::internal {
namespace {

void Require(bool succeeded) {
  if (succeeded) return;
  ERR_clear_error();  // This thread's next TLS call would mistake the error for its own.
  throw std::bad_alloc();
}

// Looking the algorithm up costs more than an HMAC does, so it is done once.
const EVP_MD* Sha256Algorithm() {
  static const EVP_MD* const algorithm = [] {
    const EVP_MD* const fetched = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    Require(fetched != nullptr);
    return fetched;
  }();
  return algorithm;
}

}  // namespace

Digest Sha256(std::string_view bytes) {
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  Digest digest;
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
  return digest;
}

Digest HmacSha256(std::string_view key, std::string_view message) {
  // A context that was kept for the next call would keep the key, which may be a ticket.
  const std::unique_ptr<HMAC_CTX, void (*)(HMAC_CTX*)> context(HMAC_CTX_new(), HMAC_CTX_free);
  Digest digest;
  Require(context != nullptr &&
          HMAC_Init_ex(context.get(), key.data(), static_cast<int>(key.size()), Sha256Algorithm(),
                       nullptr) == 1 &&
          HMAC_Update(context.get(), reinterpret_cast<const unsigned char*>(message.data()),
                      message.size()) == 1 &&
          HMAC_Final(context.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == 1);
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
