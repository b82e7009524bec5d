#include "store/replay.h"

#include <algorithm>

namespace once::internal {

absl::Status MalformedEffectError() {
  return absl::DataLossError("a group has a right checksum but holds no valid writes");
}

Replay::Replay(Engine& engine) : engine_(engine), transaction_(engine) {
  // Turns the wheel back, since the stored time may prove to be behind the wall clock's.
  engine.table().Reclaim(0);
}

absl::Status Replay::Apply(std::string_view effects) {
  std::size_t decoded = 0;
  for (std::size_t applied = 0; applied < decoded || !effects.empty(); ++applied) {
    for (; decoded < applied + ahead_.size() && !effects.empty(); ++decoded) {
      auto& [effect, key] = ahead_[decoded % ahead_.size()];
      if (!DecodeEffect(effects, effect)) return MalformedEffectError();
      if (!effect.has_key()) continue;
      key = engine_.MakeKey(effect.space, effect.key);
      engine_.Prefetch(key);
    }
    const auto& [effect, key] = ahead_[applied % ahead_.size()];
    if (!ApplyOne(effect, key).ok()) return MalformedEffectError();
  }
  return absl::OkStatus();
}

absl::Status Replay::ApplyOne(const Effect& effect, const Key& key) {
  if (effect.has_key()) transaction_.Lock(key);
  transaction_.FreezeAt(0);
  // What was answered must come back, even under a limit that has been lowered since.
  transaction_.IgnoreMemoryLimit();
  switch (effect.kind) {
    case EffectKind::kPut:
      transaction_.Put(key, effect.value, effect.deadline);
      break;
    case EffectKind::kErase:
      transaction_.Erase(key);
      break;
    case EffectKind::kSetDeadline:
      transaction_.SetDeadline(key, effect.deadline);
      break;
    case EffectKind::kSetField:
      transaction_.SetField(key, effect.name, effect.value);
      if (effect.deadline != kNever) transaction_.SetDeadline(key, effect.deadline);
      break;
    case EffectKind::kEraseField:
      transaction_.EraseField(key, effect.name);
      break;
    case EffectKind::kClear:
      transaction_.LockAll();
      transaction_.ClearAtCommit(effect.space);
      break;
    case EffectKind::kFence:
      highest_fence_ = std::max(highest_fence_, effect.fence);
      break;
    case EffectKind::kAnchor:
      // The log that follows a snapshot begins before the snapshot ends.
      if (!anchor_ || effect.anchor.store_nanos >= anchor_->store_nanos) anchor_ = effect.anchor;
      highest_fence_ = std::max(highest_fence_, effect.anchor.highest_fence);
      break;
  }
  Position position = 0;
  return transaction_.Commit(position);
}

void Replay::Finish(Bits boot_id) {
  if (anchor_) Resume(engine_, boot_id, *anchor_);
  engine_.RaiseFences(highest_fence_);
}

}  // namespace once::internal
