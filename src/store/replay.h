// Rebuilds an engine from the effects in its journal.

#ifndef ONCE_STORE_REPLAY_H_
#define ONCE_STORE_REPLAY_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "store/anchor.h"
#include "store/effects.h"
#include "store/transaction.h"

namespace once::internal {

class Replay {
 public:
  // The engine has no log yet, and no other thread uses it.
  explicit Replay(Engine& engine);

  // DataLoss if these are not effects, in which case some may have been applied.
  absl::Status Apply(std::string_view effects);

  // The latest so far.
  [[nodiscard]] const std::optional<Anchor>& anchor() const { return anchor_; }

  // Restores the time, the fencing numbers and the owners' secret.
  void Finish(Bits boot_id);

 private:
  absl::Status ApplyOne(const Effect& effect, const Key& key);

  Engine& engine_;
  Transaction transaction_;
  std::optional<Anchor> anchor_;
  std::uint64_t highest_fence_ = 0;

  // Effects are decoded some way ahead, so that their cache misses overlap.
  struct Decoded {
    Effect effect;
    Key key;
  };
  std::array<Decoded, 16> ahead_;
};

// The error for bytes that `DecodeEffect` refuses.
absl::Status MalformedEffectError();

}  // namespace once::internal

#endif  // ONCE_STORE_REPLAY_H_
