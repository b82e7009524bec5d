// The steps that all of a transaction's writes share. Only its own source files include this.

#ifndef ONCE_ENGINE_WRITING_H_
#define ONCE_ENGINE_WRITING_H_

#include <algorithm>
#include <new>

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

}  // namespace once::internal

#endif  // ONCE_ENGINE_WRITING_H_
