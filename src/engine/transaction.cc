// A transaction's reads and writes. Its beginning and end are in commit.cc, and its writes to
// collections are in collections.cc.

#include "engine/transaction.h"

#include <string>

#include "engine/writing.h"

namespace once::internal {
namespace {

constexpr auto kNoEntry = [] { return Slot{}; };

}  // namespace

bool Transaction::IsLive(const Slot& slot) {
  if (slot.near_deadline() == Slot::kFar) return true;
  if (now_ == kNever) {
    if (horizon_ == kNever) horizon_ = engine_.clock().Horizon();
    if (slot.near_deadline() > horizon_) return true;
  }
  if (slot.near_deadline() >= now()) return true;
  Shard& shard = table_.ShardOf(slot.hash);
  shard.lock.AssertHeld();
  shard.NoteExpired(slot);
  return false;
}

Slot* Transaction::FindLive(const Key& key) {
  Slot* const slot = table_.Find(key);
  return IsPresent(slot) ? slot : nullptr;
}

std::optional<Entry> Transaction::Get(const Key& key) {
  const Slot* const slot = FindLive(key);
  if (slot == nullptr) return std::nullopt;
  return table_.codec().Unpack(*slot);
}

std::int64_t Transaction::BytesOf(const Key& key) {
  const Slot* const slot = FindLive(key);
  return slot == nullptr ? 0 : Table::BytesOf(*slot);
}

inline void Transaction::PutAt(Slot* slot, const Key& key, std::string_view value,
                               Millis deadline) {
  if (deadline != kNever && deadline < now()) {
    EraseAt(slot, key);
    return;
  }
  Guarded([&] {
    if (!Admit(key.text.size(), value.size())) return;
    Write(slot, [&] { return table_.codec().Pack(key, value, deadline); });
    if (logged()) effects_.Put(key, value, deadline);
    essential_ = false;
  });
}

bool Transaction::EraseAt(Slot* slot, const Key& key) {
  if (!IsPresent(slot)) return false;
  Guarded([&] {
    Write(slot, kNoEntry);
    if (logged()) effects_.Erase(key);
  });
  return true;
}

void Transaction::Put(const Key& key, std::string_view value, Millis deadline) {
  PutAt(table_.Find(key), key, value, deadline);
}

bool Transaction::Erase(const Key& key) { return EraseAt(table_.Find(key), key); }

Change Transaction::Apply(const Key& key, Rule rule, Millis token_deadline) {
  Current current;
  current.now = now();
  current.fence = NextFence(key);
  if (token_deadline != 0) current.token_deadline = token_deadline;
  Slot* const slot = table_.Find(key);
  current.exists = IsPresent(slot);
  const Entry entry = current.exists ? table_.codec().Unpack(*slot) : Entry();
  current.type = entry.type();
  current.value = entry.value();
  current.deadline = entry.deadline();

  const Change change = rule(current);
  if (change.takes_fence) TakeFence(key);
  if (change.event) Count(*change.event);
  const std::int64_t grown_before = grown_bytes_;
  const bool essential_before = essential_;
  switch (change.kind) {
    case Change::Kind::kKeep:
      break;
    case Change::Kind::kPut:
      PutAt(slot, key, change.value, change.deadline);
      break;
    case Change::Kind::kSetDeadline:
      SetDeadline(key, change.deadline);
      break;
    case Change::Kind::kErase:
      EraseAt(slot, key);
      break;
  }
  if (change.ignores_memory_limit) {
    grown_bytes_ = std::min(grown_bytes_, grown_before);
    essential_ = essential_before;
  }
  return change;
}

bool Transaction::SetDeadline(const Key& key, Millis deadline) {
  if (deadline < now()) return Erase(key);
  Slot* const slot = FindLive(key);
  if (slot == nullptr) return false;
  Guarded([&] {
    if (!Admit(key.text.size(), 0)) return;
    if (slot->type() != Type::kString && slot->indexed() == nullptr) {
      Repack(slot, key, slot->packed(), deadline);
    } else if (slot->boxed()) {
      // The box stays, so the cost does not depend on the value's size. It holds a far deadline, so
      // the entry leaves the table while that changes.
      const Slot after = slot->WithDeadline(deadline);
      if (!copies_.empty()) copies_.erase(key.hash);  // Two records will have the box.
      NoteBefore(undos_.emplace_back(Undo{.after = after}), *slot);
      table_.Remove(*slot);
      after.box()->set_far_deadline(deadline);
      table_.Insert(after, now());
      AddMark(undos_.back());
    } else {
      Codec& codec = table_.codec();
      Write(slot, [&] { return codec.Pack(key, codec.Unpack(*slot).value(), deadline); });
    }
    if (logged()) effects_.SetDeadline(key, deadline);
    essential_ = false;
  });
  return true;
}

std::size_t Transaction::Append(const Key& key, std::string_view bytes) {
  Slot* const slot = table_.Find(key);
  if (!IsPresent(slot) || slot->type() != Type::kString) {
    PutAt(slot, key, bytes, kNever);
    return bytes.size();
  }
  const Entry entry = table_.codec().Unpack(*slot);
  const std::size_t offset = entry.value().size();
  Guarded([&] {
    Undo* const maker = UndoThatMade(*slot);
    const bool in_place = slot->boxed() && slot->box()->CanAppend(bytes.size());
    // The old bytes count towards the transaction's size only if it must keep two copies of them.
    const bool too_long = offset + bytes.size() > kMaxValueBytes;
    const bool keeps_both = !in_place && maker == nullptr;
    if (!Admit(key.text.size(), (keeps_both || too_long ? offset : 0) + bytes.size())) return;
    Codec& codec = table_.codec();
    if (in_place) {
      if (maker == nullptr) {
        NoteBefore(undos_.emplace_back(Undo{.after = *slot,
                                            .count = static_cast<std::uint32_t>(bytes.size()),
                                            .kind = Undo::Kind::kAppend}),
                   *slot);
      }
      slot->box()->Append(bytes);
    } else if (slot->boxed()) {
      Recopy(slot, maker, [&] { return slot->WithBox(slot->box()->Joined(codec.heap(), bytes)); });
    } else {
      const std::string whole = std::string(entry.value()).append(bytes);
      Write(slot, [&] { return codec.Pack(key, whole, entry.deadline()); });
    }
    if (logged()) effects_.Append(key, offset, bytes);
    essential_ = false;
  });
  return offset + bytes.size();
}

bool Transaction::MayHave(std::uint32_t shard, Space space) const {
  return space == kTokenSpace ||
         table_.shards()[shard].census[static_cast<std::size_t>(space)].entries.get() > 0;
}

void Transaction::Clear(Space space) {
  ONCE_ASSERT(held_.size() == table_.shards().size());
  const std::uint64_t entries = table_.Count(space).entries;
  if (entries == 0) return;
  Guarded([&] {
    if (entries > undos_.size()) undos_.reserve(undos_.size() + entries);
    for (const std::uint32_t shard : held_) {
      if (!MayHave(shard, space)) continue;
      table_.ScanShard(shard, [&](Slot& slot) {
        if (slot.space() == space) Write(&slot, kNoEntry);
      });
    }
    if (logged()) effects_.Clear(space);
  });
}

void Transaction::Flush(Space space, Freeing freeing) {
  // The shortcuts read tokens without regard to flushes, and open requests have marks to remove.
  if (space == kTokenSpace || space == kRequestSpace) return Clear(space);
  freeing_ = std::max(freeing_.value_or(freeing), freeing);
  if (table_.Count(space).entries == 0) return;
  Guarded([&] {
    ReserveOne(undos_);
    ReserveOne(flushes_);
    std::optional<Table::Flushed> flushed = table_.Flush(space);
    if (!flushed) return Clear(space);
    flushes_.push_back(*std::move(flushed));
    undos_.push_back({.kind = Undo::Kind::kFlush});
    if (logged()) effects_.Clear(space);
  });
}

std::uint64_t Transaction::Scan(std::optional<Space> space, std::uint64_t cursor, std::size_t slots,
                                Visitor visit) {
  const std::uint64_t shard = Table::ShardOfCursor(cursor);
  if (shard >= table_.shards().size()) return 0;
  missed_ = true;
  if (space && !MayHave(static_cast<std::uint32_t>(shard), *space)) {
    return (shard + 1) % table_.shards().size() << 32;
  }
  std::string key;
  return table_.Scan(cursor, slots / Bucket::kSlots, [&](const Slot& slot) {
    if ((space && slot.space() != *space) || !IsLive(slot)) return;
    table_.codec().UnpackKey(slot, key);
    visit(slot.space(), key, table_.codec().Unpack(slot));
  });
}

std::uint64_t Transaction::NextFence(const Key& key) const {
  return engine_.HeldState(table_.ShardNumber(key.hash)).fence.get() + 1;
}

std::uint64_t Transaction::TakeFence(const Key& key) {
  const std::uint64_t fence = NextFence(key);
  engine_.HeldState(table_.ShardNumber(key.hash)).fence.Set(fence);
  if (logged()) Guarded([&] { effects_.Fence(fence); });
  return fence;
}

}  // namespace once::internal
