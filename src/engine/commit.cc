// How a transaction begins and ends: locking, committing, telling watches and rolling back.

#include <algorithm>
#include <new>
#include <utility>

#include "absl/hash/hash.h"
#include "engine/transaction.h"
#include "engine/watch.h"

namespace once::internal {
namespace {

// Keeps a vector's memory for the next transaction, unless this one was unusually large.
void Reset(auto& items) {
  constexpr std::size_t kKeptItems = 1024;
  while (!items.empty()) items.pop_back();  // `clear` would free an `InlinedVector`'s memory.
  if (items.capacity() > kKeptItems) [[unlikely]] {
    items.shrink_to_fit();
  }
}

}  // namespace

void Transaction::LockSeveral(std::span<const Key> keys) {
  held_.reserve(keys.size());  // Every shard in the list must get locked.
  for (const Key& key : keys) held_.push_back(table_.ShardNumber(key.hash));
  std::ranges::sort(held_);
  held_.erase(std::unique(held_.begin(), held_.end()), held_.end());
  for (const std::uint32_t shard : held_) table_.AcquireOneOfMany(table_.shards()[shard]);
}

void Transaction::LockAll() {
  for (const Shard& shard : table_.shards()) Hold(shard.number);
}

void Transaction::LockCursor(std::uint64_t cursor) {
  if (Table::ShardOfCursor(cursor) < table_.shards().size()) Hold(Table::ShardOfCursor(cursor));
}

bool Transaction::Holds(const Key& key) const {
  return std::ranges::binary_search(held_, table_.ShardNumber(key.hash));
}

absl::Status Transaction::Journal(Position& position) {
  Log& log = *engine_.log();
  // A key that was found absent may have expired. It must not come back if the clock of the store's
  // next run is behind.
  Millis expired = 0;
  for (const std::uint32_t shard : held_) {
    const Shard& held = table_.shards()[shard];
    held.lock.AssertHeld();
    if (missed_) expired = std::max(expired, held.expired_through);
  }
  if (expired != 0) {
    const absl::StatusOr<Position> recorded = log.RecordTimePast(expired);
    if (!recorded.ok()) return recorded.status();
    position = std::max(position, *recorded);
  }
  if (effects_.bytes().empty()) {
    for (const std::uint32_t shard : held_) {
      position = std::max(position, engine_.HeldState(shard).position);
    }
    return log.status();
  }
  const absl::StatusOr<Position> appended = log.Append(effects_.bytes(), essential_);
  if (!appended.ok()) return appended.status();
  for (const std::uint32_t shard : held_) engine_.HeldState(shard).position = *appended;
  position = std::max(position, *appended);
  return absl::OkStatus();
}

inline void Transaction::CountNow(Event event) {
  Shard& shard = table_.shards()[held_.front()];
  shard.lock.AssertHeld();
  Engine::Count(shard, event);
}

inline void Transaction::TellWatches(std::uint64_t hash) {
  Engine::ShardState& state = engine_.HeldState(table_.ShardNumber(hash));
  if (!state.has_watches) return;
  const auto watched = state.watched->find(hash);
  if (watched != state.watched->end()) ++watched->second.writes;
}

inline void Transaction::RemoveMark(const Slot& slot) {
  if (const std::optional<Mark> mark = Mark::Of(slot)) {
    engine_.request_marks(table_.ShardNumber(slot.hash)).Remove(*mark, table_);
  }
}

inline void Transaction::DeleteBox(const Slot& gone, const Slot& kept) {
  if (gone.boxed() && !(kept.boxed() && kept.box() == gone.box())) {
    table_.codec().Delete(gone.box());
  }
}

void Transaction::FreeAndPack() {
  if (std::exchange(owes_freeing_, false)) table_.FreeFlushed();
  if (std::exchange(owes_packing_, false)) table_.Pack();
}

// Makes the writes visible. Nothing here can fail, since the journal has them already.
[[gnu::always_inline]] inline void Transaction::Publish() {
  for (const Undo& undo : undos_) {
    if (undo.kind == Undo::Kind::kFlush) continue;  // A watch finds that out by itself.
    TellWatches(undo.after.empty() ? undo.before.hash : undo.after.hash);
    if (undo.kind == Undo::Kind::kEntry) RemoveMark(undo.before);
  }
  for (const Event event : events_) CountNow(event);
  for (const std::uint32_t shard : held_) {
    Shard& held = table_.shards()[shard];
    held.lock.AssertHeld();
    held.lock.Release();
  }
  for (const Undo& undo : undos_) {
    if (undo.kind == Undo::Kind::kEntry) DeleteBox(undo.before, undo.after);
  }
  for (const Indexed::Edit& edit : edits_) Indexed::Keep(table_.codec().heap(), edit);
  for (; !resizings_.empty(); resizings_.pop_back()) {
    Indexed::Keep(table_.codec().heap(), resizings_.back());
  }
  const bool may_have_allocated = !essential_ || grown_bytes_ > 0;
  if (freeing_) [[unlikely]] {
    flushes_.clear();
    owes_freeing_ = freeing_ == Freeing::kInCommit;
  }
  owes_packing_ = may_have_allocated && table_.needs_packing();
  Finish();
}

bool Transaction::RequireRoom(std::int64_t extra_bytes) {
  // The entries of this transaction's own flush must stay, in case it is undone.
  if (table_.HasRoom(extra_bytes) || ignore_memory_limit_ ||
      (flushes_.empty() && table_.FreeFlushedForRoom(held_, extra_bytes))) {
    return true;
  }
  CountNow(Event::kRefusedForSpace);
  failure_.Update(MemoryFullError());
  return false;
}

absl::Status Transaction::CommitWithoutUpkeep(Position& position) {
  if (grown_bytes_ > 0 && !table_.HasRoom(0)) [[unlikely]] {
    RequireRoom(0);
  }
  try {
    if (logged() && failure_.ok()) failure_ = Journal(position);
  } catch (const std::bad_alloc&) {
    Rollback();
    throw;
  }
  if (!failure_.ok()) [[unlikely]] {
    absl::Status failure = failure_;
    Rollback();
    return failure;
  }
  Publish();
  return absl::OkStatus();
}

Slot* Transaction::FindExactly(const Slot& entry) {
  return table_.Find(entry.hash, [&entry](const Slot& slot) {
    return slot.hi == entry.hi && slot.meta == entry.meta && slot.value == entry.value;
  });
}

// A heap block never moves while its shard is held, and only grows, so its address and its size
// stand for its bytes. Only a sample of a large collection is digested, to keep each write cheap.
std::size_t Transaction::DigestOf(const Slot& entry) {
  std::size_t digest = absl::HashOf(entry.hi, entry.meta, entry.value, entry.deadline());
  const Indexed* const indexed = entry.indexed();
  if (indexed == nullptr)
    return absl::HashOf(digest, entry.boxed() ? entry.box()->value().size() : 0);
  for (std::size_t rank = 0; rank < indexed->size(); rank += indexed->size() / 16 + 1) {
    indexed->Visit(rank, 1, End::kFront, [&digest](const Member& member) {
      digest = absl::HashOf(digest, std::bit_cast<std::uintptr_t>(member.name.data()));
      return true;
    });
  }
  return absl::HashOf(digest, indexed->size(), indexed->bytes());
}

void Transaction::Revert(const Undo& undo) {
  switch (undo.kind) {
    case Undo::Kind::kEntry:
      return RevertEntry(undo);
    case Undo::Kind::kEdits:
    case Undo::Kind::kResize: {
      Indexed& indexed = *undo.before.indexed();
      const std::int64_t before = indexed.bytes();
      for (std::uint32_t left = undo.count; left > 0; --left, edits_.pop_back()) {
        indexed.Undo(table_.codec().heap(), edits_.back());
      }
      if (undo.kind == Undo::Kind::kResize) {
        indexed.Undo(table_.codec().heap(), resizings_.back());
        resizings_.pop_back();
      }
      return table_.NoteBoxResized(undo.before, indexed.bytes() - before);
    }
    case Undo::Kind::kAppend:
      return undo.before.box()->Unappend(undo.count);
    case Undo::Kind::kSwap:
      return SwapIndexed(undo.before, undo.after);
    case Undo::Kind::kFlush:
      table_.Unflush(flushes_.back());
      return flushes_.pop_back();
  }
}

void Transaction::RevertEntry(const Undo& undo) {
  if (!undo.after.empty()) {
    if (undo.marked) RemoveMark(undo.after);
    table_.Remove(*FindExactly(undo.after));
    DeleteBox(undo.after, undo.before);
  }
  if (!undo.before.empty()) {
    if (undo.before.boxed()) undo.before.box()->set_far_deadline(undo.deadline);
    table_.Insert(undo.before, 0);
  }
}

void Transaction::Rollback() {
  const bool wrote = !undos_.empty();
  for (; !undos_.empty(); undos_.pop_back()) {
    const Undo& undo = undos_.back();
    Revert(undo);
#ifdef ONCE_ASSERTIONS
    ONCE_ASSERT(undo.before.empty()
                    ? undo.after.empty() || FindExactly(undo.after) == nullptr
                    : FindExactly(undo.before) != nullptr && DigestOf(undo.before) == undo.digest);
#endif
  }
  for (const std::uint32_t shard : held_) {
    Shard& held = table_.shards()[shard];
    held.lock.AssertHeld();
    if (kAssertions && wrote) table_.Check(held);
    held.lock.Release();
  }
  failure_ = absl::OkStatus();
  Finish();
}

void Transaction::Finish() {
  now_ = kNever;
  horizon_ = kNever;
  grown_bytes_ = 0;
  written_bytes_ = 0;
  freeing_.reset();
  ignore_memory_limit_ = false;
  essential_ = true;
  missed_ = false;
  Reset(held_);
  Reset(undos_);
  Reset(events_);
  Reset(edits_);
  if (!copies_.empty()) copies_.clear();
  effects_.Reset();
  engine_.NoteUse();
}

}  // namespace once::internal
