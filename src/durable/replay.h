// Rebuilds an engine from the effects in its journal.
//
// Nothing may expire until all of its effects are in, since a later one can extend it. But a
// history can hold many times the entries that were ever live at once. So when the table passes the
// memory limit, replay narrows to a share of the keys, finishes those, drops the ones that have
// expired, and reads the folder again for the next share.

#ifndef ONCE_DURABLE_REPLAY_H_
#define ONCE_DURABLE_REPLAY_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "durable/anchor.h"
#include "engine/effects.h"
#include "engine/transaction.h"

namespace once::internal {

class Replay {
 public:
  // With `kOne`, the table holds the whole history, whatever the memory limit.
  enum class Passes : bool { kOne, kAsNeeded };

  // The engine has no log yet, and no other thread reads or writes its entries.
  explicit Replay(Engine& engine, Passes passes = Passes::kOne);

  // DataLoss if these are not effects, in which case some may have been applied. Running out of
  // memory is no fault of theirs, and throws `std::bad_alloc`.
  absl::Status Apply(std::string_view effects);

  // The latest anchor that has been applied.
  [[nodiscard]] const std::optional<Anchor>& anchor() const { return anchor_; }

  // Call it after the last effect. Returns whether all the effects must be applied again.
  [[nodiscard]] bool EndPass(Bits boot_id);

  // Restores the time, the fencing numbers and the owners' secret. With `kAsNeeded`, `EndPass` must
  // have returned false.
  void Finish(Bits boot_id);
  // Lets the engine count and list its unknown requests. Call it after `Finish`.
  void MarkRequests();

 private:
  // A key's hash puts it in one of this many parts. A pass takes at least one.
  static constexpr unsigned kParts = 64;

  [[nodiscard]] bool InPass(std::uint64_t hash) const {
    return hash % kParts >= first_part_ && hash % kParts < end_part_;
  }
  void ForEachSlot(absl::FunctionRef<void(Slot&)> visit);

  absl::Status ApplyOne(const Effect& effect, const Key& key);
  absl::Status Put(const Effect& effect, const Key& key);
  absl::Status ApplyMembers(const Effect& effect, const Key& key);
  void Append(const Effect& effect, const Key& key);
  void EraseRange(const Effect& effect, const Key& key);
  void Begin();
  absl::Status Commit();
  void Clear(Space space);
  void Note(const Anchor& anchor);
  void FinishEntries();

  void SetBudget(std::int64_t live_bytes);
  bool OverBudget();
  void KeepWithinBudget();

  Engine& engine_;
  Table& table_;
  Transaction transaction_;
  const Passes passes_;
  // For each shard, no fewer than its open requests. It spares `MarkRequests` a look at done ones.
  std::vector<std::int64_t> most_open_requests_;
  std::optional<Anchor> anchor_;
  std::uint64_t highest_fence_ = 0;
  std::optional<Millis> resumed_at_;  // Known after the first pass.

  // Unconfirmed downtime is added to the deadlines of requests. The table holds each as it would
  // have been at the first anchor, so that one addition at the end of a pass serves for all.
  std::optional<Millis> first_unconfirmed_;
  Millis added_so_far_ = 0;  // Between the first anchor and the one that this pass last met.
  Millis added_in_all_ = 0;  // Known after the first pass.

  unsigned first_part_ = 0;  // The earlier parts are finished.
  unsigned end_part_ = kParts;
  std::int64_t budget_bytes_ = 0;
  std::int64_t bytes_until_check_ = 0;
  // A bit, picked by hash, for each key whose deadline an effect sets. Empty if there is none.
  std::vector<bool> maybe_extended_;

  // Effects are decoded some way ahead, so that their cache misses overlap.
  struct Decoded {
    Effect effect;
    Key key;
  };
  Decoded& Ahead(std::size_t number) { return ahead_[number % ahead_.size()]; }
  std::array<Decoded, 32> ahead_;
};

// The error for bytes that `DecodeEffect` refuses.
absl::Status MalformedEffectError();

}  // namespace once::internal

#endif  // ONCE_DURABLE_REPLAY_H_
