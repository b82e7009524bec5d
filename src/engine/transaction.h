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
#include <map>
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

  // Reading. An expired entry is absent. A string's `Entry` is valid until the transaction ends or
  // appends to its key. A collection's is valid until its key is next written.
  std::optional<Entry> Get(const Key& key);
  bool Contains(const Key& key) { return FindLive(key) != nullptr; }
  // What the entry counts for against the memory limit, or 0 if it is absent. It takes O(1).
  std::int64_t BytesOf(const Key& key);

  // Writing. A deadline before `now()` erases the key.
  void Put(const Key& key, std::string_view value, Millis deadline = kNever);
  // The key is absent or a string, whose deadline stays. Returns the new size. On average the time
  // depends only on the size of `bytes`.
  std::size_t Append(const Key& key, std::string_view bytes);
  // Each returns whether the key was there.
  bool Erase(const Key& key);
  bool SetDeadline(const Key& key, Millis deadline);
  // Moves an entry of any type, with its deadline, over whatever `to` holds. The keys differ.
  // Returns whether `from` was there. Only the journal's share of the time grows with a collection.
  bool Rename(const Key& from, const Key& to);

  // Writing collections; see table/member.h. The texts must not view the collection itself.
  //
  // Each of these makes the key a collection of its type if it is anything else, so a command
  // checks the type first. Those that return a `bool` say whether the member is new.
  bool SetMember(const Key& key, Type type, const Member& member);
  bool SetField(const Key& key, std::string_view name, std::string_view value) {
    return SetMember(key, Type::kHash, {name, value});
  }
  // Writes nothing if the set has the member.
  bool AddToSet(const Key& key, std::string_view name) {
    return SetMember(key, Type::kSet, {name, {}});
  }
  // The score is not NaN.
  bool SetScore(const Key& key, std::string_view name, double score) {
    return SetMember(key, Type::kSortedSet, {name, Word(score).view()});
  }
  // Returns the list's new length.
  std::size_t Push(const Key& key, End end, std::string_view element);
  // The key is a list that has this rank.
  void SetElement(const Key& key, std::size_t rank, std::string_view element);

  // These serve every type, and the key goes with its last member. The first returns whether the
  // member was there. For the second, the ranks must exist. A pop is a `Visit` and an `EraseRanks`.
  bool EraseMember(const Key& key, std::string_view name);
  void EraseRanks(const Key& key, std::size_t first, std::size_t count);
  // Erases up to `most` elements of a list that equal `element`, and returns how many.
  std::size_t EraseElements(const Key& key, std::string_view element, End from, std::size_t most);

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
    enum class Kind : std::uint8_t {
      kEntry,   // `after` took the place of `before`.
      kEdits,   // The entry's `Indexed` had `count` edits, which are in `edits_`.
      kResize,  // The entry's `Indexed` moved to a new array, and `resizings_` has the old one.
      kAppend,  // The entry's string grew by `count` bytes in its box.
      kSwap,    // Two entries exchanged their `Indexed`.
      kFlush,   // The details are in `flushes_`.
    };

    Slot before{};
    Slot after{};
    // What `before.deadline()` was, since a box keeps a far one in itself.
    Millis deadline = kNever;
    std::uint32_t count = 0;
    Kind kind = Kind::kEntry;
    bool marked = false;  // `after` is an open request, and has its mark.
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
  // `exists` says whether `slot` is a live collection of this type.
  bool SetMemberAt(Slot* slot, bool exists, const Key& key, Type type, const Member& member);
  void EraseRanksAt(Slot& slot, const Key& key, std::size_t first, std::size_t count);
  void Repack(Slot* slot, const Key& key, const Packed& packed, Millis deadline);
  // The record of the write that made the box of this string or packed collection, if no other
  // record has that box. It may miss one, and then it never finds that one again.
  Undo* UndoThatMade(const Slot& slot);
  // As `Write`, for a changed copy of an entry. Given the entry's `UndoThatMade`, it frees the
  // entry, so many writes to one key keep only the original and the last copy.
  void Recopy(Slot* slot, Undo* maker, auto make_entry);
  const Indexed::Edit& EditIndexed(const Slot& slot, auto edit);
  void ResizeIndexed(const Slot& slot, std::size_t capacity);
  // Grows the array if setting this member needs that. False if the store has no room for it.
  bool MakeRoomFor(const Slot& slot, std::string_view name);
  void NoteGrowth(const Slot& slot, std::int64_t bytes);
  void SwapIndexed(const Slot& one, const Slot& other);
  void RenameCollection(Slot from_entry, const Key& from, const Key& to);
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
  // Fails the transaction, and returns false, unless the store may hold what it has written and
  // `extra_bytes` more. It frees flushed entries if that helps.
  bool RequireRoom(std::int64_t extra_bytes);
  void FreeAndPack();
  void Revert(const Undo& undo);
  void RevertEntry(const Undo& undo);
  // The entry in the table that is bit for bit `entry`, or null.
  Slot* FindExactly(const Slot& entry);
  static std::size_t DigestOf(const Slot& entry);
  void Finish();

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
  std::vector<Indexed::Edit> edits_;
  std::vector<Indexed::Resizing> resizings_;
  std::map<std::uint64_t, std::size_t> copies_;  // From a key's hash into `undos_`.
  std::vector<Table::Flushed> flushes_;
  Effects effects_;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_TRANSACTION_H_
