// The requests of a local store: updating one, and listing those that are unknown.

#ifndef ONCE_ENGINE_REQUESTS_H_
#define ONCE_ENGINE_REQUESTS_H_

#include <array>
#include <span>
#include <string_view>

#include "engine/transaction.h"
#include "rules/requests.h"

namespace once::internal {

// The keys of one update of a request. It reads, spends or puts back the request's token in the
// same step. It views its arguments.
class RequestKeys {
 public:
  // `issued` is as for `Backend::UpdateRequest`.
  RequestKeys(Engine& engine, std::string_view name, const IssuedToken* issued);
  // The same for a request whose key is made already.
  RequestKeys(Engine& engine, const Key& key, const IssuedToken* issued);

  // What the transaction must lock.
  [[nodiscard]] std::span<const Key> all() const {
    return {keys_.data(), issued_ != nullptr ? 2U : 1U};
  }
  void Apply(Transaction& transaction, Rule rule) const;

 private:
  std::array<Key, 2> keys_;  // The request's and the token's.
  const IssuedToken* issued_;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_REQUESTS_H_
