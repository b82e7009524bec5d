#include "http/fingerprint.h"

// OpenSSL 3 would rather have EVP, whose context takes longer to make and free than a small request
// takes to hash. These calls run the same assembly, allocate nothing and cannot fail.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "http/form.h"

namespace once::http {
namespace {

class Digest {
 public:
  Digest() { SHA256_Init(&context_); }

  void Add(std::string_view piece) {
    const std::uint64_t size = piece.size();
    SHA256_Update(&context_, &size, sizeof size);
    SHA256_Update(&context_, piece.data(), piece.size());
  }

  // By name, and within one name in the order of arrival.
  void Add(const std::vector<Part>& parts) {
    std::multimap<std::string_view, const Part*> by_name;
    for (const Part& part : parts) by_name.emplace(part.name, &part);
    for (const auto& [name, part] : by_name) {
      for (const auto piece : {name, part->filename, part->content_type, part->content}) Add(piece);
    }
  }

  Fingerprint Finish() {
    Fingerprint fingerprint;
    static_assert(sizeof fingerprint == SHA256_DIGEST_LENGTH);
    SHA256_Final(reinterpret_cast<unsigned char*>(fingerprint.data()), &context_);
    return fingerprint;
  }

 private:
  SHA256_CTX context_;
};

void AddBody(const Incoming& request, Digest& digest) {
  if (const std::optional<std::vector<Part>> parsed = ParseMultipart(request)) {
    digest.Add("");
    return digest.Add(*parsed);
  }
  for (const std::string_view piece : request.body) digest.Add(piece);
  if (request.parts.empty()) return;
  if (request.body.empty()) digest.Add("");
  digest.Add(request.parts);
}

}  // namespace

Fingerprint FingerprintOf(const Incoming& request, bool redelivered) {
  Digest digest;
  digest.Add(request.method);
  if (request.fingerprint || redelivered) {
    digest.Add(PathOf(request));
    digest.Add(request.fingerprint ? std::string_view(*request.fingerprint) : "");
  } else {
    digest.Add(request.target);
    AddBody(request, digest);
  }
  return digest.Finish();
}

}  // namespace once::http
