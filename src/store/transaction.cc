// A transaction's reads and writes. Its beginning and end are in commit.cc.

#include "store/transaction.h"

#include <algorithm>

namespace once::internal {
namespace {

std::int64_t Bytes(const Slot& slot) {
  if (slot.empty()) return 0;
  return Table::kBytesPerEntry + (slot.boxed() ? slot.box()->bytes() : 0);
}

Fields* FieldsOf(const Slot* slot) {
  return slot != nullptr && slot->boxed() ? slot->box()->fields() : nullptr;
}

}  // namespace

bool Transaction::IsLive(const Slot& slot) {
  if (slot.near_deadline() == Slot::kFar) return true;
  if (now_ == kNever) {
    if (horizon_ == kNever) horizon_ = engine_.clock().Horizon();
    if (slot.near_deadline() > horizon_) return true;
  }
  if (slot.near_deadline() >= now()) return true;
  table_.ShardOf(slot.hash).NoteExpired(slot);
  return false;
}

Slot* Transaction::FindLive(const Key& key) {
  Slot* const slot = table_.Find(key);
  return slot != nullptr && IsLive(*slot) ? slot : nullptr;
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

[[gnu::flatten]] void Transaction::Write(Slot* slot, const Slot& entry) {
  // The undo comes first, since a failure to allocate it must find the table unchanged.
  Undo& undo = undos_.emplace_back();
  if (slot == nullptr) {
    table_.Insert(entry, now_ == kNever ? 0 : now_);
  } else {
    undo.before = *slot;
    undo.deadline = slot->deadline();
    grown_bytes_ -= Bytes(*slot);
    entry.empty() ? table_.Remove(*slot) : table_.Replace(*slot, entry);
  }
  undo.after = entry;
  grown_bytes_ += Bytes(entry);
}

inline void Transaction::PutAt(Slot* slot, const Key& key, std::string_view value,
                               Millis deadline) {
  if (deadline != kNever && deadline < now()) {
    EraseAt(slot, key);
  } else if (Admit(key.text.size(), value.size())) {
    Write(slot, table_.codec().Pack(key, value, deadline));
    if (logged()) effects_.Put(key, value, deadline);
    essential_ = false;
  }
}

inline bool Transaction::EraseAt(Slot* slot, const Key& key) {
  if (slot == nullptr || !IsLive(*slot)) return false;
  Write(slot, {});
  if (logged()) effects_.Erase(key);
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
  current.exists = slot != nullptr && IsLive(*slot);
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
  if (!Admit(key.text.size(), 0)) return true;
  if (slot->boxed()) {
    // The box stays, so the cost does not depend on the value's size. It holds a far deadline, so
    // the entry leaves the table while that changes.
    const Slot before = *slot;
    const Slot after = Slot::Make(key.hash, key.hi, key.space, before.key_form(), Slot::kBoxedValue,
                                  before.value, deadline);
    undos_.push_back({.before = before, .after = after, .deadline = before.deadline()});
    table_.Remove(*slot);
    before.box()->set_far_deadline(deadline);
    table_.Insert(after, now());
  } else {
    Write(slot, table_.codec().Pack(key, table_.codec().Unpack(*slot).value(), deadline));
  }
  if (logged()) effects_.SetDeadline(key, deadline);
  essential_ = false;
  return true;
}

std::optional<std::string> Transaction::WriteField(const Slot& slot, std::string_view name,
                                                   std::optional<std::string_view> value) {
  Fields& fields = *slot.box()->fields();
  const std::int64_t before = fields.bytes();
  std::optional<std::string> old = value ? fields.Set(name, *value) : fields.Erase(name);
  grown_bytes_ += fields.bytes() - before;
  table_.AddBoxBytes(table_.ShardOf(slot.hash), fields.bytes() - before);
  return old;
}

bool Transaction::SetField(const Key& key, std::string_view name, std::string_view value) {
  if (!Admit(std::max(key.text.size(), name.size()), value.size())) return false;
  const Slot* const found = FindLive(key);
  const bool is_hash = FieldsOf(found) != nullptr;
  const Slot slot = is_hash ? *found : table_.codec().Pack(key, {}, kNever, Type::kHash);
  if (!is_hash) {
    Write(table_.Find(key), slot);
    if (logged()) effects_.NewHash(key);
  }
  field_undos_.push_back({std::string(name), WriteField(slot, name, value)});
  undos_.push_back({.before = slot, .after = slot, .to_field = true});
  if (logged()) effects_.SetField(key, name, value, slot.deadline());
  essential_ = false;
  return !field_undos_.back().value.has_value();
}

bool Transaction::EraseField(const Key& key, std::string_view name) {
  Slot* const slot = FindLive(key);
  const Fields* const fields = FieldsOf(slot);
  if (fields == nullptr || fields->Find(name) == nullptr) return false;
  if (logged()) effects_.EraseField(key, name);
  field_undos_.push_back({std::string(name), WriteField(*slot, name, std::nullopt)});
  undos_.push_back({.before = *slot, .after = *slot, .to_field = true});
  if (fields->size() == 0) Write(slot, {});
  return true;
}

void Transaction::Clear(Space space) {
  const std::uint64_t entries = table_.Count(space).entries;
  if (entries == 0) return;
  if (entries > undos_.size()) undos_.reserve(undos_.size() + entries);
  std::uint64_t cursor = 0;
  do {
    cursor = table_.Scan(cursor, SIZE_MAX, [&](Slot& slot) {
      if (slot.space() == space) Write(&slot, {});
    });
  } while (cursor != 0);
  if (logged()) effects_.Clear(space);
}

void Transaction::ClearAtCommit(Space space) {
  if (table_.Count(space).entries == 0) return;
  cleared_at_commit_.set(static_cast<std::size_t>(space));
  if (logged()) effects_.Clear(space);
}

std::uint64_t Transaction::Scan(std::uint64_t cursor, std::size_t slots, Visitor visit) {
  return ScanIf(std::nullopt, cursor, slots, visit);
}

std::uint64_t Transaction::Scan(Space space, std::uint64_t cursor, std::size_t slots,
                                Visitor visit) {
  return ScanIf(space, cursor, slots, visit);
}

std::uint64_t Transaction::ScanIf(std::optional<Space> space, std::uint64_t cursor,
                                  std::size_t slots, Visitor visit) {
  const std::uint64_t shard = Table::ShardOfCursor(cursor);
  if (shard >= table_.shards().size()) return 0;
  if (space && *space != kTokenSpace &&
      table_.shards()[shard].census[static_cast<std::size_t>(*space)].entries.get() == 0) {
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
  return engine_.states_[table_.ShardNumber(key.hash)].fence.get() + 1;
}

std::uint64_t Transaction::TakeFence(const Key& key) {
  const std::uint64_t fence = NextFence(key);
  engine_.states_[table_.ShardNumber(key.hash)].fence.Set(fence);
  if (logged()) effects_.Fence(fence);
  return fence;
}

}  // namespace once::internal
