// The one way to read and change a local store: lock, read, write, commit.
//
//   Transaction transaction(engine);
//   const Key key = engine.MakeKey(Database(0), "order:7");
//   transaction.Lock(key);
//   if (!transaction.Contains(key)) transaction.Put(key, "1", transaction.now() + 60'000);
//   Position position = 0;
//   absl::Status status = transaction.Commit(position);
//   // Answer once `position` is synced.

#ifndef ONCE_ENGINE_TRANSACTION_H_
#define ONCE_ENGINE_TRANSACTION_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/effects.h"
#include "engine/engine.h"
#include "rules/rule.h"

namespace once::internal {

// Writes go straight to the table, where the locks hide them, and are undone if the transaction
// does not commit. No write fails by itself; `Commit` reports the first failure. An object serves
// one thread, and may be used again after `Commit` or `Rollback`.
//
// Any call may throw `std::bad_alloc`, except `Rollback`, which needs no memory. A transaction
// whose write threw can no longer commit, and a `Commit` that throws has rolled back.
class Transaction {
 public:
  explicit Transaction(Engine& engine) : engine_(engine), table_(engine.table()) {}
  ~Transaction() {
    if (!held_.empty()) Rollback();
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  [[nodiscard]] Engine& engine() const { return engine_; }

  // Each begins the transaction, so call at most one. Every key used afterwards must be held.
  void Lock(const Key& key) { Hold(table_.ShardNumber(key.hash)); }
  void Lock(std::span<const Key> keys) { keys.size() == 1 ? Lock(keys[0]) : LockSeveral(keys); }
  void LockAll();
  // Takes what `Scan` needs for this cursor.
  void LockCursor(std::uint64_t cursor);
  [[nodiscard]] bool Holds(const Key& key) const;

  // The time of the first call, which is frozen until the transaction ends.
  Millis now() {
    // An entry that was found live by the horizon stays so, however long the transaction takes.
    if (now_ == kNever) now_ = std::min(engine_.clock().Now(), horizon_);
    return now_;
  }
  // Replay works at time 0, so that nothing expires before all of its effects are in. It
  // marks no requests; see `Engine::MarkRequests`.
  void FreezeAt(Millis now) { now_ = now; }

  // Reading. An expired entry is absent. An `Entry` is valid until the transaction ends. A
  // hash's shows later changes to its fields, for as long as the key holds that hash.
  std::optional<Entry> Get(const Key& key);
  bool Contains(const Key& key) { return FindLive(key) != nullptr; }

  // Writing. A deadline before `now()` erases the key.
  void Put(const Key& key, std::string_view value, Millis deadline = kNever);
  // Each returns whether the key was there.
  bool Erase(const Key& key);
  bool SetDeadline(const Key& key, Millis deadline);
  // Makes the key a hash if it is not one. Returns whether the field is new.
  bool SetField(const Key& key, std::string_view name, std::string_view value);
  // Returns whether the field was there. The key goes with its last field.
  bool EraseField(const Key& key, std::string_view name);
  // Erases each entry of a space, and keeps an undo record for each. Needs `LockAll`.
  void Clear(Space space);
  // The same in a time and memory that do not depend on the size of the space, unless it holds
  // tokens or requests. The entries are freed once the locks are released, by the background
  // thread or before `Commit` returns. Until then they count against the memory limit.
  enum class Freeing : std::uint8_t { kInBackground, kInCommit };
  void Flush(Space space, Freeing freeing);

  // Runs a rule on a key, and returns the change that it made. The rule sees `token_deadline`,
  // unless that is zero.
  Change Apply(const Key& key, Rule rule, Millis token_deadline = 0);

  // Visits the live entries of every space in about `slots` slots of one shard, and returns the
  // next cursor. Starting from 0 until 0 comes back visits each lasting entry exactly once, however
  // the table changes in between. `visit` must not write.
  using Visitor = absl::FunctionRef<void(Space, std::string_view key, const Entry&)>;
  std::uint64_t Scan(std::uint64_t cursor, std::size_t slots, Visitor visit) {
    return Scan(std::nullopt, cursor, slots, visit);
  }
  // The same for one space, if given. A shard that has no entry of that space is skipped at once.
  std::uint64_t Scan(std::optional<Space> space, std::uint64_t cursor, std::size_t slots,
                     Visitor visit);

  // Visits a page of the unknown requests, and returns the next cursor. The first and the last
  // cursor are "0". Needs `LockAll`.
  absl::StatusOr<std::string> ScanUnknownRequests(std::string_view cursor, RequestVisitor visit);

  // A number higher than any taken for this key before, in this run or an earlier one.
  std::uint64_t TakeFence(const Key& key);

  // Counts an event if the transaction commits. Some key must be held.
  void Count(Event event) { events_.push_back(event); }

  // Lets this transaction grow a full store.
  void IgnoreMemoryLimit() { ignore_memory_limit_ = true; }
  // Not OK if a write has passed a size limit, in which case `Commit` will fail.
  [[nodiscard]] const absl::Status& status() const { return failure_; }

  // Makes the writes visible, raises `position` to what the caller's answer depends on, and
  // unlocks. Errors, after which nothing has changed:
  //   kResourceExhausted   `MemoryFullError()` if it would grow a full store
  //   kInvalidArgument     a key, a value or all of them together are too large
  //   any of the log's
  absl::Status Commit(Position& position) {
    absl::Status status = CommitWithoutUpkeep(position);
    DoUpkeep();
    return status;
  }
  // The same in two steps. The second frees what a flush hid, and packs a table that has outgrown
  // its limit. It may wait for any shard, so the caller must first give up any lock that the holder
  // of a shard may want. It never throws.
  absl::Status CommitWithoutUpkeep(Position& position);
  void DoUpkeep() {
    if (owes_freeing_ || owes_packing_) [[unlikely]] {
      FreeAndPack();
    }
  }

  // Undoes the writes and unlocks.
  void Rollback();

 private:
  // One write. `before` or `after` is empty if the entry was absent.
  struct Undo {
    Slot before{};
    Slot after{};
    // What `before.deadline()` was, since a box keeps a far one in itself.
    Millis deadline = kNever;
    bool to_field = false;  // The details are in `field_edits_`.
    bool flush = false;     // The details are in `flushes_`.
    bool marked = false;    // `after` is an open request, and has its mark.
#ifdef ONCE_ASSERTIONS
    std::size_t digest = 0;  // Of the entry, before the write.
#endif
  };

  void LockSeveral(std::span<const Key> keys);
  void Hold(std::uint32_t shard) {
    held_.push_back(shard);
    table_.AcquireOneOfMany(table_.shards()[shard]);
  }
  // Runs a write. If that throws, it may be half done, so the transaction can no longer commit.
  auto Guarded(auto write);
  [[nodiscard]] std::uint64_t NextFence(const Key& key) const;
  // False if the shard surely has no entry of the space. The census does not count tokens.
  [[nodiscard]] bool MayHave(std::uint32_t shard, Space space) const;
  bool IsLive(const Slot& slot);
  // The same for a key's slot, which may be null.
  bool IsPresent(const Slot* slot);
  Slot* FindLive(const Key& key);
  // `slot` is the key's, live or not, or null.
  void PutAt(Slot* slot, const Key& key, std::string_view value, Millis deadline);
  bool EraseAt(Slot* slot, const Key& key);
  static void NoteBefore(Undo& undo, const Slot& slot);
  // Puts `make_entry()` in place of `slot`. The entry may be empty, or the slot null.
  void Write(Slot* slot, auto make_entry);
  void WriteField(const Slot& slot, auto edit);
  bool Admit(std::size_t key_bytes, std::size_t value_bytes);
  [[nodiscard]] bool logged() const { return engine_.log() != nullptr; }
  absl::Status Journal(Position& position);
  void Publish();
  void CountNow(Event event);
  void TellWatches(std::uint64_t hash);
  // Frees the box of `gone`, unless `kept` has the same box.
  void DeleteBox(const Slot& gone, const Slot& kept);
  // Each does nothing unless the entry is an open request.
  void AddMark(Undo& undo);
  void RemoveMark(const Slot& slot);
  // Whether the store may grow by this transaction. It frees flushed entries if that helps.
  bool FindRoom();
  void FreeAndPack();
  void Revert(const Undo& undo);
  // The entry in the table that is bit for bit `entry`, or null.
  Slot* FindExactly(const Slot& entry);
  static std::size_t DigestOf(const Slot& entry);
  void End();

  Engine& engine_;
  Table& table_;
  Millis now_ = kNever;
  Millis horizon_ = kNever;
  std::int64_t grown_bytes_ = 0;
  std::size_t written_bytes_ = 0;
  std::optional<Freeing> freeing_;  // Set by a flush.
  bool ignore_memory_limit_ = false;
  bool essential_ = true;  // As for `Log::Append`.
  bool missed_ = false;    // It has found something absent, which may have expired.
  // What the last commit left to `DoUpkeep`.
  bool owes_freeing_ = false;
  bool owes_packing_ = false;
  absl::Status failure_;
  absl::InlinedVector<std::uint32_t, 4> held_;  // In order.
  absl::InlinedVector<Undo, 2> undos_;
  absl::InlinedVector<Event, 8> events_;
  std::vector<Fields::Edit> field_edits_;
  std::vector<Table::Flushed> flushes_;
  Effects effects_;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_TRANSACTION_H_
