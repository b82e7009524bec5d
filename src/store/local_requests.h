// The requests of a local store: updating one, and listing those that are unknown.

#ifndef ONCE_STORE_LOCAL_REQUESTS_H_
#define ONCE_STORE_LOCAL_REQUESTS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "once/stats.h"
#include "store/backend.h"
#include "store/transaction.h"

namespace once::internal {

// What an update of a request must lock. It views its arguments.
class RequestKeys {
 public:
  RequestKeys(Engine& engine, std::string_view name, const IssuedToken* issued);

  [[nodiscard]] std::span<const Key> all() const {
    return {keys_.data(), issued_ != nullptr ? 2U : 1U};
  }

 private:
  friend class LocalRequests;

  std::array<Key, 2> keys_;  // The request's and the token's.
  const IssuedToken* issued_;
};

// Safe from any thread. Every write to `kRequestSpace` goes through it.
class LocalRequests {
 public:
  // Reads the requests that the engine has recovered.
  explicit LocalRequests(Engine& engine);

  // As `Backend::UpdateRequest`, in a transaction that holds the keys.
  void Apply(Transaction& transaction, const RequestKeys& keys, Rule rule);

  // As `Backend::ScanRequests`, in a transaction that holds the whole store. It visits only unknown
  // requests.
  absl::StatusOr<std::string> Scan(Transaction& transaction, std::string_view cursor,
                                   RequestVisitor visit);

  // Fills in the figures of unknown requests. It waits for no lock, since the caller may hold some;
  // a shard that stays busy is counted as it last was.
  void Describe(Stats& stats);

 private:
  // A shard's unknown requests, as last counted.
  struct Unknown {
    Tally<std::uint64_t> count;
    Tally<Millis> oldest_lapse;
  };

  // Needs the shard's lock.
  void Recount(std::uint32_t shard, Millis now);

  Engine& engine_;
  std::vector<Unknown> unknown_;
};

}  // namespace once::internal

#endif  // ONCE_STORE_LOCAL_REQUESTS_H_
