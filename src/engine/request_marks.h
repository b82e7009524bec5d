// The open requests of one shard, in the order in which their leases end. The unknown ones come
// first, so they can be counted and listed without a look at any other request.
//
// Each open request has exactly one mark, except within a transaction, which adds a mark with each
// write and removes the replaced one only when it commits. The table frees an expired request
// without notice, so a mark has the request's deadline too.

#ifndef ONCE_ENGINE_REQUEST_MARKS_H_
#define ONCE_ENGINE_REQUEST_MARKS_H_

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "rules/request_entry.h"
#include "rules/spaces.h"
#include "table/table.h"

namespace once::internal {

struct Mark {
  static constexpr int kShardBits = 16;

  // Nothing unless the slot holds an open request.
  static std::optional<Mark> Of(const Slot& slot) {
    // A request's value is too long for its slot, so it is in the box.
    if (slot.space() != kRequestSpace || !slot.boxed()) return std::nullopt;
    const std::string_view value = slot.box()->value();
    if (!RequestEntry::IsOpen(value)) return std::nullopt;
    return Mark{Load<RequestEntry::Header>(value.data()).lease_end,
                std::rotl(slot.hash, kShardBits), slot.near_deadline()};
  }

  [[nodiscard]] std::uint64_t hash() const { return std::rotr(rank, kShardBits); }

  friend auto operator<=>(const Mark&, const Mark&) = default;

  Millis lease_end;
  std::uint64_t rank;  // The hash, turned so that the bits that choose the shard come last.
  Millis deadline;
};

// Every call needs the shard's lock. Only `Add`, `MarkAll` and `VisitUnknown` may throw.
class RequestMarks {
 public:
  void Add(const Mark& mark, Table& table, Millis now) {
    if (single_.lease_end != kNever) return AddToRuns(mark, table, now);
    single_ = mark;
  }
  // Does nothing if the mark has expired and been dropped.
  void Remove(const Mark& mark, Table& table) {
    if (single_ != mark) return RemoveFromRuns(mark, table);
    single_.lease_end = kNever;
  }
  // Marks the open requests of a shard that has no marks yet.
  void MarkAll(Table& table, std::uint32_t shard);

  // Visits the marks of unknown requests in order, from the first whose lease ended at `from`,
  // until `visit` returns false.
  void VisitUnknown(Millis from, Table& table, Millis now,
                    absl::FunctionRef<bool(const Mark&)> visit);

  // A count of a shard's unknown requests. Any thread may read it, without the lock.
  struct Unknown {
    Tally<std::uint64_t> count;
    Tally<Millis> oldest_lapse;  // The earliest end of a lease among them.
  };
  // Also drops the marks of requests that have expired.
  void Recount(Table& table, Millis now, Unknown& unknown);

 private:
  // The sorted list is cut into runs, so that a change moves little and a count adds up few sizes.
  struct Run {
    std::vector<Mark> marks;            // Empty only if this is the only run.
    Millis earliest_deadline = kNever;  // No mark expires sooner.
  };
  struct Runs {
    std::vector<Run> list;
    std::uint32_t shard = 0;
    std::size_t capacity = 0;  // Of all the runs, in marks.
    std::int64_t charged_bytes = 0;
  };

  void AddToRuns(const Mark& mark, Table& table, Millis now);
  void RemoveFromRuns(const Mark& mark, Table& table);
  // The first run that does not lie wholly before `mark`, or else the last.
  std::vector<Run>::iterator RunOf(const Mark& mark);
  void Split(std::vector<Run>::iterator run);
  void DropExpired(Millis now);
  // Gives back the memory of a run that has lost marks. Returns the next run.
  std::vector<Run>::iterator Shrink(std::vector<Run>::iterator run);
  // Tells the table how much memory the runs take.
  void Charge(Table& table);

  // Most requests end before the shard's next one begins, and their marks never leave this member.
  // A `lease_end` of `kNever` means that it holds no mark.
  Mark single_{kNever, 0, 0};
  std::unique_ptr<Runs> runs_;  // If it is not null, it has a run.
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_REQUEST_MARKS_H_
