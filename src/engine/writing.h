// The steps that all of a transaction's writes share. Only its own source files include this.

#ifndef ONCE_ENGINE_WRITING_H_
#define ONCE_ENGINE_WRITING_H_

#include <algorithm>
#include <new>
#include <utility>

#include "engine/transaction.h"

namespace once::internal {

// Makes room to record one more write, so that recording it cannot fail once the table has it.
void ReserveOne(auto& records) {
  if (records.size() == records.capacity()) [[unlikely]] {
    records.reserve(std::max<std::size_t>(2 * records.size(), 4));
  }
}

inline bool Transaction::IsPresent(const Slot* slot) {
  if (slot != nullptr && IsLive(*slot)) return true;
  missed_ = true;
  return false;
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
  grown_bytes_ += Table::BytesOf(entry);
  if (slot != nullptr) {
    NoteBefore(undo, *slot);
    grown_bytes_ -= Table::BytesOf(*slot);
    entry.empty() ? table_.Remove(*slot) : table_.Replace(*slot, entry);
  }
  AddMark(undo);
}

inline Transaction::Undo* Transaction::UndoThatMade(const Slot& slot) {
  if (undos_.empty() || !slot.boxed()) return nullptr;
  const auto has_box = [&slot](const Slot& other) {
    return other.boxed() && other.box() == slot.box();
  };
  const auto made = [&](const Undo& undo) {
    return undo.kind == Undo::Kind::kEntry && has_box(undo.after) && !has_box(undo.before);
  };
  if (made(undos_.back())) return &undos_.back();
  const auto found = copies_.find(slot.hash);
  return found != copies_.end() && made(undos_[found->second]) ? &undos_[found->second] : nullptr;
}

void Transaction::Recopy(Slot* slot, Undo* maker, auto make_entry) {
  if (maker == nullptr) {
    constexpr std::size_t kFewUndos = 16;
    Write(slot, make_entry);
    if (undos_.size() > kFewUndos) copies_[undos_.back().after.hash] = undos_.size() - 1;
    return;
  }
  // Nobody else has seen the copy that this transaction made, so it need not be kept.
  const Slot copy = std::exchange(maker->after, make_entry());
  grown_bytes_ += Table::BytesOf(maker->after) - Table::BytesOf(copy);
  table_.Replace(*slot, maker->after);
  table_.codec().Delete(copy.box());
}

}  // namespace once::internal

#endif  // ONCE_ENGINE_WRITING_H_
