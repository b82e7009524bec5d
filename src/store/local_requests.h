// The requests of a local store, and a way to find the unknown ones among millions that are done.
//
// Each shard lists the requests that have begun in it. Nothing is struck off when a request ends,
// since that transaction might yet roll back. Instead the list is pruned against the table now and
// then, at a constant cost for each operation.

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
  // Enough of a key to find its slot.
  struct Mark {
    std::uint64_t hash;
    std::uint64_t hi;

    friend auto operator<=>(const Mark&, const Mark&) = default;
  };

  // Under its shard's lock.
  struct alignas(64) List {
    std::vector<Mark> marks;
    Millis last_used = 0;
    std::ptrdiff_t uses_until_pruning = 0;
    // As of the last pruning.
    Tally<std::uint64_t> unknown;
    Tally<Millis> oldest_lapse;
  };

  // Null if the request has gone or expired.
  const Slot* Find(const Mark& mark, Millis now);
  // No transaction may have uncommitted changes to the list's requests.
  void Prune(List& list, Millis now);

  Engine& engine_;
  std::vector<List> lists_;
  bool open_ones_expire_;  // By this run's options, or an earlier run's.
};

}  // namespace once::internal

#endif  // ONCE_STORE_LOCAL_REQUESTS_H_
