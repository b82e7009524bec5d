// A transaction's reads and writes. Its beginning and end are in commit.cc.

#include "engine/transaction.h"

#include <new>

namespace once::internal {
namespace {

std::int64_t Bytes(const Slot& slot) {
  if (slot.empty()) return 0;
  return Table::kBytesPerEntry + (slot.boxed() ? slot.box()->bytes() : 0);
}

Fields* FieldsOf(const Slot* slot) {
  return slot != nullptr && slot->boxed() ? slot->box()->fields() : nullptr;
}

// Makes room to record one more write, so that recording it cannot fail once the table has it.
void ReserveOne(auto& records) {
  if (records.size() == records.capacity()) [[unlikely]] {
    records.reserve(std::max<std::size_t>(2 * records.size(), 4));
  }
}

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

inline bool Transaction::IsPresent(const Slot* slot) {
  if (slot != nullptr && IsLive(*slot)) return true;
  missed_ = true;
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

inline bool Transaction::Admit(std::size_t key_bytes, std::size_t value_bytes) {
  written_bytes_ += key_bytes + value_bytes + sizeof(Undo);
  if (key_bytes > kMaxKeyBytes) {
    failure_.Update(absl::InvalidArgumentError("key exceeds the limit of 64 KiB"));
  } else if (value_bytes > kMaxValueBytes) {
    failure_.Update(absl::InvalidArgumentError("value exceeds the limit of 64 MiB"));
  } else if (written_bytes_ > kMaxTransactionBytes) {
    failure_.Update(absl::InvalidArgumentError("transaction exceeds the limit of 512 MiB"));
  }
  return failure_.ok();
}

[[gnu::always_inline]] inline auto Transaction::Guarded(auto write) {
  try {
    return write();
  } catch (const std::bad_alloc&) {
    failure_.Update(MemoryFullError());
    throw;
  }
}

inline void Transaction::NoteBefore(Undo& undo, const Slot& slot) {
  undo.before = slot;
  undo.deadline = slot.deadline();
#ifdef ONCE_ASSERTIONS
  undo.digest = DigestOf(slot);
#endif
}

inline void Transaction::AddMark(Undo& undo) {
  const std::optional<Mark> mark = Mark::Of(undo.after);
  if (!mark || now_ == 0) return;
  engine_.request_marks(table_.ShardNumber(undo.after.hash))
      .Add(*mark, table_, now_ == kNever ? 0 : now_);
  undo.marked = true;
}

[[gnu::flatten]] void Transaction::Write(Slot* slot, auto make_entry) {
  // If a later step throws, this record stays blank, and undoing it does nothing.
  Undo& undo = undos_.emplace_back();
  const Slot entry = make_entry();
  if (slot == nullptr) table_.Insert(entry, now_ == kNever ? 0 : now_);
  undo.after = entry;
  grown_bytes_ += Bytes(entry);
  if (slot != nullptr) {
    NoteBefore(undo, *slot);
    grown_bytes_ -= Bytes(*slot);
    entry.empty() ? table_.Remove(*slot) : table_.Replace(*slot, entry);
  }
  AddMark(undo);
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

inline bool Transaction::EraseAt(Slot* slot, const Key& key) {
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
    if (slot->boxed()) {
      // The box stays, so the cost does not depend on the value's size. It holds a far deadline, so
      // the entry leaves the table while that changes.
      const Slot after = slot->WithDeadline(deadline);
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

void Transaction::WriteField(const Slot& slot, auto edit) {
  ReserveOne(undos_);
  ReserveOne(field_edits_);
  Undo undo{.after = slot, .to_field = true};
  NoteBefore(undo, slot);
  Fields& fields = *slot.box()->fields();
  const std::int64_t before = fields.bytes();
  field_edits_.push_back(edit(fields, table_.codec().heap()));
  undos_.push_back(undo);
  grown_bytes_ += fields.bytes() - before;
  table_.NoteBoxResized(slot, fields.bytes() - before);
}

bool Transaction::SetField(const Key& key, std::string_view name, std::string_view value) {
  return Guarded([&] {
    if (!Admit(std::max(key.text.size(), name.size()), value.size())) return false;
    const Slot* slot = FindLive(key);
    if (FieldsOf(slot) == nullptr) {
      Write(table_.Find(key), [&] { return table_.codec().Pack(key, {}, kNever, Type::kHash); });
      if (logged()) effects_.NewHash(key);
      slot = table_.Find(key);
    }
    WriteField(*slot, [&](Fields& fields, Heap& heap) { return fields.Set(heap, name, value); });
    if (logged()) effects_.SetField(key, name, value, slot->deadline());
    essential_ = false;
    return field_edits_.back().kind == Fields::Edit::Kind::kAdded;
  });
}

bool Transaction::EraseField(const Key& key, std::string_view name) {
  Slot* const slot = FindLive(key);
  const Fields* const found = FieldsOf(slot);
  if (found == nullptr || !found->Find(name)) return false;
  Guarded([&] {
    if (logged()) effects_.EraseField(key, name);
    if (found->size() == 1) return Write(slot, kNoEntry);
    WriteField(*slot, [&](Fields& fields, Heap& heap) { return fields.Erase(heap, name); });
  });
  return true;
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
    undos_.push_back({.flush = true});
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
