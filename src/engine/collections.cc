// A transaction's writes to hashes, sets, sorted sets and lists.
//
// A write to a packed collection replaces the entry with a changed copy, as a write to a string
// does. A write to an indexed one changes it in place, and keeps an `Indexed::Edit`.

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/out_of_memory.h"
#include "engine/transaction.h"
#include "engine/writing.h"

namespace once::internal {
namespace {

// A new entry that has the members of `packed`, and then `member`.
Slot MakeIndexed(Codec& codec, const Key& key, const Packed& packed, const Member& member,
                 Millis deadline) {
  const Slot entry = codec.PackIndexed(key, packed.type(), deadline);
  absl::Cleanup discard = [&] { codec.Delete(entry.box()); };
  Indexed& indexed = *entry.indexed();
  const auto add = [&](const Member& added) {
    if (const std::size_t capacity = indexed.CapacityToSet(added.name);
        capacity != indexed.capacity()) {
      Indexed::Keep(codec.heap(), indexed.Resize(codec.heap(), capacity));
    }
    Indexed::Keep(codec.heap(), indexed.Set(codec.heap(), added));
    return true;
  };
  Collection(packed).VisitAll(add);
  add(member);
  std::move(discard).Cancel();
  return entry;
}

// A range of a sorted set or a list is logged by its ends, so that erasing it needs little memory
// and fits the room that a full disk has kept.
void LogErasure(Effects& effects, const Key& key, const Slot& slot, std::size_t first,
                std::size_t count) {
  const Collection collection = slot.collection();
  if (count <= 2 || !IsOrdered(slot.type())) {
    return collection.Visit(first, count, End::kFront, [&](const Member& member) {
      effects.EraseMember(key, member.name);
      return true;
    });
  }
  collection.Visit(first, 1, End::kFront, [&](const Member& front) {
    collection.Visit(first + count - 1, 1, End::kFront, [&](const Member& back) {
      effects.EraseRange(key, slot.type(), front, back);
      return true;
    });
    return true;
  });
}

}  // namespace

void Transaction::Repack(Slot* slot, const Key& key, const Packed& packed, Millis deadline) {
  const bool was_packed =
      slot != nullptr && slot->type() != Type::kString && slot->indexed() == nullptr;
  Recopy(slot, was_packed ? UndoThatMade(*slot) : nullptr,
         [&] { return table_.codec().Pack(key, packed.bytes(), deadline, packed.type()); });
}

inline void Transaction::NoteGrowth(const Slot& slot, std::int64_t bytes) {
  grown_bytes_ += bytes;
  table_.NoteBoxResized(slot, bytes);
}

const Indexed::Edit& Transaction::EditIndexed(const Slot& slot, auto edit) {
  ReserveOne(edits_);
  if (undos_.empty() || undos_.back().kind != Undo::Kind::kEdits ||
      undos_.back().after.box() != slot.box()) {
    NoteBefore(undos_.emplace_back(Undo{.after = slot, .kind = Undo::Kind::kEdits}), slot);
  }
  Indexed& indexed = *slot.indexed();
  const std::int64_t before = indexed.bytes();
  edits_.push_back(edit(indexed));
  ++undos_.back().count;
  NoteGrowth(slot, indexed.bytes() - before);
  return edits_.back();
}

void Transaction::ResizeIndexed(const Slot& slot, std::size_t capacity) {
  ReserveOne(undos_);
  ReserveOne(resizings_);
  Undo undo{.after = slot, .kind = Undo::Kind::kResize};
  NoteBefore(undo, slot);
  Indexed& indexed = *slot.indexed();
  const std::int64_t before = indexed.bytes();
  resizings_.push_back(indexed.Resize(table_.codec().heap(), capacity));
  undos_.push_back(undo);
  NoteGrowth(slot, indexed.bytes() - before);
}

inline bool Transaction::MakeRoomFor(const Slot& slot, std::string_view name) {
  const Indexed& indexed = *slot.indexed();
  const std::size_t capacity = indexed.CapacityToSet(name);
  if (capacity == indexed.capacity()) return true;
  // A large array must fit before it is made, or each refused write would fill one. The old array
  // stays until the commit, and may pass the limit only by a part of the bound on resident memory.
  constexpr std::int64_t kLargeBytes = 1 << 20;
  const std::int64_t bytes = indexed.BytesOfArray(capacity);
  const std::int64_t excused =
      std::min(indexed.BytesOfArray(indexed.capacity()), table_.max_bytes() / 8);
  if (bytes > kLargeBytes && !RequireRoom(bytes - excused)) return false;
  ResizeIndexed(slot, capacity);
  return true;
}

bool Transaction::SetMemberAt(Slot* slot, bool exists, const Key& key, Type type,
                              const Member& member) {
  ONCE_ASSERT(member.Suits(type));
  return Guarded([&] {
    if (!Admit(std::max(key.text.size(), member.name.size()), member.value.size())) return false;
    const Millis deadline = exists ? slot->deadline() : kNever;
    // The log may be replayed over whatever the key held, even if that has expired.
    if (!exists && logged()) effects_.Erase(key);
    bool added = false;
    if (exists && slot->indexed() != nullptr) {
      if (type == Type::kSet && slot->indexed()->Find(member.name)) return false;
      if (!MakeRoomFor(*slot, member.name)) return false;
      const auto set = [&](Indexed& indexed) { return indexed.Set(table_.codec().heap(), member); };
      added = EditIndexed(*slot, set).kind == Indexed::Edit::Kind::kAdded;
    } else {
      const Packed packed = exists ? slot->packed() : Packed(type);
      Draft draft;
      const Draft::Outcome outcome = draft.Set(packed, member);
      if (outcome == Draft::Outcome::kDoesNotFit) {
        added = !packed.Rank(member.name);
        Write(slot, [&] { return MakeIndexed(table_.codec(), key, packed, member, deadline); });
      } else {
        added = outcome == Draft::Outcome::kAdded;
        if (type == Type::kSet && !added) return false;
        Repack(slot, key, Packed(type, draft.bytes()), deadline);
      }
    }
    if (logged()) effects_.SetMember(key, type, member, deadline);
    essential_ = false;
    return added;
  });
}

bool Transaction::SetMember(const Key& key, Type type, const Member& member) {
  Slot* const slot = table_.Find(key);
  return SetMemberAt(slot, IsPresent(slot) && slot->type() == type, key, type, member);
}

std::size_t Transaction::Push(const Key& key, End end, std::string_view element) {
  Slot* const slot = table_.Find(key);
  const bool exists = IsPresent(slot) && slot->type() == Type::kList;
  const Collection list = exists ? slot->collection() : Collection();
  const std::size_t size = list.size();
  const std::int64_t position = !exists              ? 0
                                : end == End::kFront ? list.PositionAt(0) - 1
                                                     : list.PositionAt(size - 1) + 1;
  SetMemberAt(slot, exists, key, Type::kList, {Word(position).view(), element});
  return size + 1;
}

void Transaction::SetElement(const Key& key, std::size_t rank, std::string_view element) {
  Slot* const slot = FindLive(key);
  SetMemberAt(slot, /*exists=*/true, key, Type::kList,
              {Word(slot->collection().PositionAt(rank)).view(), element});
}

void Transaction::EraseRanksAt(Slot& slot, const Key& key, std::size_t first, std::size_t count) {
  const std::size_t size = slot.collection().size();
  ONCE_ASSERT(count > 0 && first + count <= size);
  if (count == size) {
    EraseAt(&slot, key);
    return;
  }
  Guarded([&] {
    // A full store must take any erasure, even one whose copy is a byte longer.
    const std::int64_t grown_before = grown_bytes_;
    if (logged()) LogErasure(effects_, key, slot, first, count);
    if (slot.indexed() == nullptr) {
      Draft draft;
      draft.EraseRanks(slot.packed(), first, count);
      Repack(&slot, key, Packed(slot.type(), draft.bytes()), slot.deadline());
    } else {
      // An erasure keeps the lower ranks as they are. A list is quickest at its ends.
      const bool from_front = first == 0 && slot.type() == Type::kList;
      if (count > edits_.size()) edits_.reserve(edits_.size() + count);
      while (count-- > 0) {
        const auto erase = [&](Indexed& indexed) {
          return indexed.Erase(indexed.PlaceOfRank(from_front ? 0 : first + count));
        };
        EditIndexed(slot, erase);
      }
      // Shrinking is optional. If it fails for lack of memory, the next erasure tries again.
      if (const std::size_t capacity = slot.indexed()->CapacityAfterErasing();
          capacity != slot.indexed()->capacity()) {
        WithinMemory([&] { ResizeIndexed(slot, capacity); });
      }
    }
    grown_bytes_ = std::min(grown_bytes_, grown_before);
  });
}

void Transaction::EraseRanks(const Key& key, std::size_t first, std::size_t count) {
  if (count > 0) EraseRanksAt(*FindLive(key), key, first, count);
}

bool Transaction::EraseMember(const Key& key, std::string_view name) {
  Slot* const slot = FindLive(key);
  if (slot == nullptr || slot->type() == Type::kString) return false;
  if (slot->type() == Type::kList && !Member{name, {}}.Suits(Type::kList)) return false;
  const std::optional<std::size_t> rank = slot->collection().Rank(name);
  if (rank) EraseRanksAt(*slot, key, *rank, 1);
  return rank.has_value();
}

std::size_t Transaction::EraseElements(const Key& key, std::string_view element, End from,
                                       std::size_t most) {
  const Slot* const slot = FindLive(key);
  if (slot == nullptr || slot->type() != Type::kList || most == 0) return 0;
  const Collection list = slot->collection();
  absl::InlinedVector<std::int64_t, 8> positions;
  list.Visit(0, list.size(), from, [&](const Member& member) {
    if (member.value == element) positions.push_back(member.position());
    return positions.size() < most;
  });
  for (const std::int64_t position : positions) EraseMember(key, Word(position).view());
  return positions.size();
}

void Transaction::SwapIndexed(const Slot& one, const Slot& other) {
  const std::int64_t moved = one.indexed()->bytes() - other.indexed()->bytes();
  std::swap(*one.indexed(), *other.indexed());
  table_.NoteBoxResized(one, -moved);
  table_.NoteBoxResized(other, moved);
}

void Transaction::RenameCollection(Slot from_entry, const Key& from, const Key& to) {
  const Type type = from_entry.type();
  const Millis deadline = from_entry.deadline();
  if (!Admit(to.text.size(), 0)) return;
  if (logged()) {
    // Replay may not find `from` as it is now, so the journal needs every member.
    effects_.Erase(to);
    from_entry.collection().VisitAll([&](const Member& member) {
      constexpr std::size_t kMostFramingBytes = 8;
      effects_.SetMember(to, type, member, deadline);
      written_bytes_ += member.name.size() + member.value.size() + kMostFramingBytes;
      return written_bytes_ <= kMaxTransactionBytes;
    });
    if (!Admit(0, 0)) return;
  }
  if (from_entry.indexed() == nullptr) {
    Repack(table_.Find(to), to, from_entry.packed(), deadline);
  } else {
    Write(table_.Find(to), [&] { return table_.codec().PackIndexed(to, type, deadline); });
    const Slot to_entry = undos_.back().after;
    NoteBefore(undos_.emplace_back(Undo{.after = to_entry, .kind = Undo::Kind::kSwap}), from_entry);
    SwapIndexed(from_entry, to_entry);
  }
  Erase(from);
  essential_ = false;
}

bool Transaction::Rename(const Key& from, const Key& to) {
  const Slot* const slot = FindLive(from);
  if (slot == nullptr) return false;
  if (slot->type() != Type::kString) {
    Guarded([&] { RenameCollection(*slot, from, to); });
    return true;
  }
  const Entry entry = table_.codec().Unpack(*slot);
  Put(to, entry.value(), entry.deadline());
  Erase(from);
  return true;
}

}  // namespace once::internal
