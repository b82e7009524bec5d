#include "durable/replay.h"

#include <algorithm>

#include "rules/request_entry.h"

namespace once::internal {
namespace {

constexpr std::size_t kExtensionBits = std::size_t{1} << 23;
// About the most that an effect adds to the table, beside its text.
constexpr std::int64_t kMostBytesPerEffect = 256;
// As an effect moves through `ahead_`, its summary is loaded, then its slot, and then the box of a
// request that it completes. These are the distances from the two ends.
constexpr std::size_t kSummaryLead = 8;
constexpr std::size_t kBoxLead = 8;

std::size_t ExtensionBit(const Key& key) { return (key.hash >> 16) % kExtensionBits; }

// Whether the entry's life leaves out unconfirmed downtime, because forgetting it early would run a
// request twice. A released request stands for a token, and expires as one.
bool OutlivesDowntime(Space space, std::string_view value) {
  return space == kRequestSpace && !RequestEntry::Decode(value).released();
}

// A deadline that is too far off for a slot never comes, and stays as it is.
Millis Moved(Millis deadline, Millis by) {
  return deadline >= Slot::kFar ? deadline : std::clamp<Millis>(deadline + by, 0, Slot::kFar - 1);
}

}  // namespace

absl::Status MalformedEffectError() {
  return absl::DataLossError("a group has a right checksum but holds no valid writes");
}

Replay::Replay(Engine& engine, Passes passes)
    : engine_(engine),
      table_(engine.table()),
      transaction_(engine),
      passes_(passes),
      most_open_requests_(table_.shards().size()) {
  // Turns the TTL wheel back to time 0, since the stored time may be behind the wall clock.
  table_.Reclaim(0);
  SetBudget(0);
}

absl::Status Replay::Apply(std::string_view effects) {
  std::size_t decoded = 0;
  for (std::size_t applied = 0;; ++applied) {
    while (decoded < applied + ahead_.size() && !effects.empty()) {
      auto& [effect, key] = Ahead(decoded);
      if (!DecodeEffect(effects, effect)) return MalformedEffectError();
      if (effect.has_key()) {
        key = engine_.MakeKey(effect.space, effect.key);
        if (effect.kind == EffectKind::kSetDeadline && !resumed_at_) {
          maybe_extended_.resize(kExtensionBits);
          maybe_extended_[ExtensionBit(key)] = true;
        }
        if (!InPass(key.hash)) continue;
        table_.PrefetchSummary(key);
      }
      if (++decoded > kSummaryLead) table_.PrefetchSlot(Ahead(decoded - 1 - kSummaryLead).key.hash);
    }
    if (applied + kBoxLead < decoded && Ahead(applied + kBoxLead).key.space == kRequestSpace) {
      engine_.PrefetchBox(Ahead(applied + kBoxLead).key);
    }
    if (applied == decoded) return absl::OkStatus();
    const auto& [effect, key] = Ahead(applied);
    if (!ApplyOne(effect, key).ok()) return MalformedEffectError();
    if (bytes_until_check_ < 0) KeepWithinBudget();
  }
}

absl::Status Replay::ApplyOne(const Effect& effect, const Key& key) {
  if (effect.has_key()) {
    // The pass may have narrowed since the effect was decoded.
    if (!InPass(key.hash)) return absl::OkStatus();
    bytes_until_check_ -= kMostBytesPerEffect + std::ssize(effect.key);
    if (effect.kind == EffectKind::kPut) return Put(effect, key);
    transaction_.Lock(key);
  }
  Begin();
  switch (effect.kind) {
    case EffectKind::kPut:  // Applied above.
      break;
    case EffectKind::kErase:
      transaction_.Erase(key);
      break;
    case EffectKind::kSetDeadline:
      transaction_.SetDeadline(key, effect.deadline);
      break;
    case EffectKind::kAppend:
      Append(effect, key);
      break;
    case EffectKind::kEraseRange:
      EraseRange(effect, key);
      break;
    case EffectKind::kSetMembers:
    case EffectKind::kEraseMembers:
      return ApplyMembers(effect, key);
    case EffectKind::kClear:
      Clear(effect.space);
      break;
    case EffectKind::kFence:
      highest_fence_ = std::max(highest_fence_, effect.fence);
      break;
    case EffectKind::kAnchor:
      Note(effect.anchor);
      break;
  }
  return Commit();
}

void Replay::Begin() {
  transaction_.FreezeAt(0);
  // What was answered must come back, even under a limit that has been lowered since.
  transaction_.IgnoreMemoryLimit();
}

absl::Status Replay::Commit() {
  Position position = 0;
  return transaction_.Commit(position);
}

absl::Status Replay::ApplyMembers(const Effect& effect, const Key& key) {
  // A rename gives one effect more members than a transaction may write one by one.
  constexpr std::size_t kBytesPerCommit = 64 << 10;
  std::size_t uncommitted_bytes = 0;
  absl::Status status;
  const bool sets = effect.kind == EffectKind::kSetMembers;
  effect.VisitMembers([&](const Member& member) {
    sets ? transaction_.SetMember(key, effect.type, member)
         : transaction_.EraseMember(key, member.name);
    const std::size_t bytes = kMostBytesPerEffect + member.name.size() + member.value.size();
    bytes_until_check_ -= static_cast<std::int64_t>(bytes);
    if ((uncommitted_bytes += bytes) < kBytesPerCommit) return true;
    uncommitted_bytes = 0;
    status = Commit();
    transaction_.Lock(key);
    Begin();
    return status.ok();
  });
  if (sets && effect.deadline != kNever) {
    const std::optional<Entry> entry = transaction_.Get(key);
    if (entry && entry->deadline() != effect.deadline)
      transaction_.SetDeadline(key, effect.deadline);
  }
  status.Update(Commit());
  return status;
}

void Replay::Append(const Effect& effect, const Key& key) {
  const std::optional<Entry> entry = transaction_.Get(key);
  if (!entry || entry->type() != Type::kString || entry->value().size() != effect.offset) return;
  bytes_until_check_ -= std::ssize(effect.value);
  transaction_.Append(key, effect.value);
}

void Replay::EraseRange(const Effect& effect, const Key& key) {
  const std::optional<Entry> entry = transaction_.Get(key);
  if (!entry || entry->type() != effect.type) return;
  const auto before = [&effect](const Member& one, const Member& other) {
    return effect.type == Type::kList ? one.position() < other.position() : one.SortsBefore(other);
  };
  const Collection collection = entry->collection();
  const std::size_t first =
      collection.CountWhile([&](const Member& member) { return before(member, effect.first); });
  const std::size_t end =
      collection.CountWhile([&](const Member& member) { return !before(effect.last, member); });
  if (first < end) transaction_.EraseRanks(key, first, end - first);
}

// Nearly every effect is a put. It has nothing to undo and nobody to tell, so it needs no
// transaction.
absl::Status Replay::Put(const Effect& effect, const Key& key) {
  if (key.text.size() > kMaxKeyBytes || effect.value.size() > kMaxValueBytes) {
    return MalformedEffectError();
  }
  Shard& shard = table_.ShardOf(key.hash);
  table_.Acquire(shard);
  const ReleaseOnExit release(shard.lock);
  if (Slot* const old = table_.Find(key)) {
    if (Mark::Of(*old)) --most_open_requests_[shard.number];
    table_.Destroy(*old);
  }

  Millis deadline = effect.deadline;
  Millis final_deadline = deadline;
  if (OutlivesDowntime(effect.space, effect.value)) {
    deadline = Moved(deadline, -added_so_far_);
    final_deadline = Moved(deadline, added_in_all_);
  }
  // A later pass knows the time and every extension, so it need not hold what is sure to expire.
  if (resumed_at_ && final_deadline < *resumed_at_ &&
      (maybe_extended_.empty() || !maybe_extended_[ExtensionBit(key)])) {
    return absl::OkStatus();
  }
  bytes_until_check_ -= std::ssize(effect.value);
  const Slot entry = table_.codec().Pack(key, effect.value, deadline);
  table_.Insert(entry, 0);
  if (Mark::Of(entry)) ++most_open_requests_[shard.number];
  return absl::OkStatus();
}

void Replay::Clear(Space space) {
  if (table_.Count(space).entries == 0) return;
  ForEachSlot([&](Slot& slot) {
    if (slot.space() == space && InPass(slot.hash)) table_.Destroy(slot);
  });
}

void Replay::Note(const Anchor& anchor) {
  // The log that follows a snapshot begins before the snapshot ends.
  if (!anchor_ || anchor.store_nanos >= anchor_->store_nanos) anchor_ = anchor;
  highest_fence_ = std::max(highest_fence_, anchor.highest_fence);
  // A snapshot's entries come before its anchor, and belong to the same run.
  if (!first_unconfirmed_) first_unconfirmed_ = anchor.unconfirmed;
  added_so_far_ = anchor.unconfirmed - *first_unconfirmed_;
}

void Replay::ForEachSlot(absl::FunctionRef<void(Slot&)> visit) {
  for (Shard& shard : table_.shards()) {
    table_.Acquire(shard);
    table_.ScanShard(shard.number, visit);
    shard.lock.Release();
  }
}

bool Replay::EndPass(Bits boot_id) {
  if (!resumed_at_) {
    if (anchor_) Resume(engine_, boot_id, *anchor_);
    resumed_at_ = engine_.clock().Now();
    added_in_all_ = engine_.clock().unconfirmed() - first_unconfirmed_.value_or(0);
  }
  FinishEntries();
  first_part_ = end_part_;
  end_part_ = kParts;
  added_so_far_ = 0;
  if (first_part_ == kParts) return false;
  SetBudget(table_.used_bytes() / first_part_ * kParts);
  return true;
}

// Gives the requests of this pass their real deadlines, and makes room for any next pass.
void Replay::FinishEntries() {
  const bool only_pass = first_part_ == 0 && end_part_ == kParts;
  if (only_pass && (added_in_all_ == 0 || table_.Count(kRequestSpace).expiring == 0)) return;
  const Millis now = resumed_at_.value_or(0);
  ForEachSlot([&](Slot& slot) {
    if (!InPass(slot.hash) || slot.near_deadline() == Slot::kFar) return;
    if (added_in_all_ != 0 && slot.space() == kRequestSpace &&
        OutlivesDowntime(slot.space(), table_.codec().Unpack(slot).value())) {
      const Millis deadline = Moved(slot.near_deadline(), added_in_all_);
      table_.Replace(slot, slot.WithDeadline(deadline));
    }
    if (slot.near_deadline() < now) table_.Destroy(slot);
  });
  // What was dropped here, or by `Put`, must stay expired even if this run cannot write an anchor.
  for (Shard& shard : table_.shards()) {
    table_.Acquire(shard);
    shard.expired_through = now - 1;
    shard.lock.Release();
  }
}

void Replay::Finish(Bits boot_id) {
  if (first_part_ != kParts) static_cast<void>(EndPass(boot_id));
  engine_.RaiseFences(highest_fence_);
}

void Replay::MarkRequests() {
  for (Shard& shard : table_.shards()) {
    if (most_open_requests_[shard.number] > 0) engine_.MarkRequests(shard);
  }
}

// The margin lets a store that was just full open in one pass.
void Replay::SetBudget(std::int64_t live_bytes) {
  const std::int64_t needed = std::max(live_bytes, table_.max_bytes());
  budget_bytes_ = needed + needed / 64 + (1 << 20);
}

// A full table is near the bound on resident memory, and reading the folder needs memory too. If
// most of a sample has expired, another pass is likely anyway, so this one stops at 7/8 of the
// budget.
bool Replay::OverBudget() {
  const std::int64_t used = table_.used_bytes();
  if (used > budget_bytes_) return true;
  if (used <= budget_bytes_ / 8 * 7) return false;
  constexpr std::size_t kSampleBuckets = 64;
  const Millis now = engine_.clock().Now();
  int expired_minus_live = 0;
  Shard& shard = table_.shards().front();
  table_.Acquire(shard);
  table_.Scan(0, kSampleBuckets,
              [&](const Slot& slot) { expired_minus_live += slot.near_deadline() < now ? 1 : -1; });
  shard.lock.Release();
  return expired_minus_live > 0;
}

void Replay::KeepWithinBudget() {
  // Counting the bytes in use reads every shard, so more shards mean rarer checks.
  bytes_until_check_ = std::max<std::int64_t>(std::ssize(table_.shards()), 256) << 10;
  if (table_.needs_packing()) table_.Pack();
  if (passes_ == Passes::kOne) return;
  while (end_part_ - first_part_ > 1 && OverBudget()) {
    end_part_ = first_part_ + (end_part_ - first_part_) * 3 / 4;
    ForEachSlot([this](Slot& slot) {
      if (slot.hash % kParts >= end_part_) table_.Destroy(slot);
    });
  }
}

}  // namespace once::internal
