#include "engine/request_marks.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/out_of_memory.h"
#include "engine/transaction.h"
#include "rules/checks.h"

namespace once::internal {
namespace {

constexpr std::size_t kMarksPerRun = 128;
// A list this short does not count against the memory limit, and is kept when it empties.
constexpr std::size_t kUnchargedMarks = 32;

// A cursor is a shard's number above a place, which is a lease's end and the top of a rank.
constexpr int kPlaceBits = 48;
constexpr int kRankBits = 6;

std::uint64_t PlaceOf(const Mark& mark) {
  return static_cast<std::uint64_t>(mark.lease_end) << kRankBits | mark.rank >> (64 - kRankBits);
}

}  // namespace

std::vector<RequestMarks::Run>::iterator RequestMarks::RunOf(const Mark& mark) {
  std::vector<Run>& list = runs_->list;
  return std::partition_point(list.begin(), list.end() - 1,
                              [&](const Run& run) { return run.marks.back() < mark; });
}

void RequestMarks::AddToRuns(const Mark& mark, Table& table, Millis now) {
  if (runs_ == nullptr) {
    runs_ = std::make_unique<Runs>(Runs{std::vector<Run>(1), table.ShardNumber(mark.hash())});
  }
  auto run = RunOf(mark);
  if (run->marks.size() == kMarksPerRun) {
    DropExpired(now);
    if (run = RunOf(mark); run->marks.size() == kMarksPerRun) Split(run);
    run = RunOf(mark);
  }
  std::vector<Mark>& marks = run->marks;
  const std::size_t capacity = marks.capacity();
  marks.insert(std::ranges::upper_bound(marks, mark), mark);
  run->earliest_deadline = std::min(run->earliest_deadline, mark.deadline);
  runs_->capacity += marks.capacity() - capacity;
  Charge(table);
}

void RequestMarks::Split(std::vector<Run>::iterator run) {
  // Most leases end after all the earlier ones, so the last run is left nearly full.
  const std::size_t kept = run + 1 == runs_->list.end() ? kMarksPerRun / 8 * 7 : kMarksPerRun / 2;
  Run next{{run->marks.begin() + static_cast<std::ptrdiff_t>(kept), run->marks.end()},
           run->earliest_deadline};
  run = runs_->list.insert(run + 1, std::move(next));
  runs_->capacity += run->marks.capacity();
  (run - 1)->marks.resize(kept);
}

void RequestMarks::RemoveFromRuns(const Mark& mark, Table& table) {
  if (runs_ == nullptr) return;
  const auto run = RunOf(mark);
  const auto found = std::ranges::lower_bound(run->marks, mark);
  if (found == run->marks.end() || *found != mark) return;
  run->marks.erase(found);
  Shrink(run);
  Charge(table);
}

std::vector<RequestMarks::Run>::iterator RequestMarks::Shrink(std::vector<Run>::iterator run) {
  std::vector<Mark>& marks = run->marks;
  const std::size_t capacity = marks.capacity();
  if (marks.empty() && runs_->list.size() > 1) {
    runs_->capacity -= capacity;
    return runs_->list.erase(run);
  }
  if (capacity > kUnchargedMarks && capacity > 4 * marks.size()) {
    WithinMemory([&] { marks.shrink_to_fit(); });
    runs_->capacity -= capacity - marks.capacity();
  }
  return run + 1;
}

void RequestMarks::DropExpired(Millis now) {
  for (auto run = runs_->list.begin(); run != runs_->list.end();) {
    if (run->earliest_deadline >= now) {
      ++run;
      continue;
    }
    std::erase_if(run->marks, [now](const Mark& mark) { return mark.deadline < now; });
    run->earliest_deadline = kNever;
    for (const Mark& mark : run->marks) {
      run->earliest_deadline = std::min(run->earliest_deadline, mark.deadline);
    }
    run = Shrink(run);
  }
}

void RequestMarks::Charge(Table& table) {
  const std::size_t marks = runs_->capacity > kUnchargedMarks ? runs_->capacity : 0;
  const auto bytes = static_cast<std::int64_t>(marks * sizeof(Mark));
  if (bytes == runs_->charged_bytes) return;
  Shard& shard = table.shards()[runs_->shard];
  shard.lock.AssertHeld();
  table.AddOtherBytes(shard, bytes - std::exchange(runs_->charged_bytes, bytes));
}

void RequestMarks::MarkAll(Table& table, std::uint32_t shard) {
  table.ScanShard(shard, [&](const Slot& slot) {
    if (const std::optional<Mark> mark = Mark::Of(slot)) Add(*mark, table, 0);
  });
}

void RequestMarks::VisitUnknown(Millis from, Table& table, Millis now,
                                absl::FunctionRef<bool(const Mark&)> visit) {
  if (single_.lease_end < now) {
    AddToRuns(single_, table, now);
    single_.lease_end = kNever;
  }
  if (runs_ == nullptr) return;
  const Mark first{from, 0, 0};
  for (auto run = RunOf(first); run != runs_->list.end(); ++run) {
    for (const Mark& mark :
         std::span(std::ranges::lower_bound(run->marks, first), run->marks.end())) {
      if (mark.lease_end >= now || (mark.deadline >= now && !visit(mark))) return;
    }
  }
}

void RequestMarks::Recount(Table& table, Millis now, Unknown& unknown) {
  if (single_.deadline < now) single_.lease_end = kNever;
  std::size_t count = single_.lease_end < now ? 1 : 0;
  Millis oldest_lapse = count > 0 ? single_.lease_end : kNever;
  if (runs_ != nullptr) {
    DropExpired(now);
    Charge(table);
    const Mark first_running{now, 0, 0};
    const auto last = RunOf(first_running);
    for (auto run = runs_->list.begin(); run != last; ++run) count += run->marks.size();
    count += static_cast<std::size_t>(std::ranges::lower_bound(last->marks, first_running) -
                                      last->marks.begin());
    const std::vector<Mark>& first = runs_->list.front().marks;
    if (!first.empty()) oldest_lapse = std::min(oldest_lapse, first.front().lease_end);
  }
  unknown.oldest_lapse.Set(oldest_lapse);
  unknown.count.Set(count);
}

absl::StatusOr<std::string> Transaction::ScanUnknownRequests(std::string_view cursor,
                                                             RequestVisitor visit) {
  constexpr std::size_t kPageSize = 100;
  const std::size_t shards = table_.shards().size();
  std::uint64_t from = 0;
  const auto [end, error] = std::from_chars(cursor.begin(), cursor.end(), from);
  if (error != std::errc() || end != cursor.end() || from >> kPlaceBits >= shards) {
    return BadArgument("cursor", "must be 0 or come from the previous page");
  }
  const Millis now = this->now();
  std::size_t visited = 0;
  std::uint64_t last = 0;
  std::uint64_t next = 0;
  const Slot* previous = nullptr;
  std::string name;
  for (std::uint64_t shard = from >> kPlaceBits; shard < shards && next == 0; ++shard) {
    const std::uint64_t start = shard << kPlaceBits;
    const auto lease_end = static_cast<Millis>((std::max(from, start) - start) >> kRankBits);
    const auto list = [&](const Mark& mark) {
      const std::uint64_t at = start | PlaceOf(mark);
      if (at < from) return true;
      // This transaction may have ended the request, or given it a second mark.
      const Slot* const slot =
          table_.Find(mark.hash(), [&](const Slot& found) { return Mark::Of(found) == mark; });
      if (slot == nullptr || std::exchange(previous, slot) == slot) return true;
      // A page never ends within a place.
      if (visited++ >= kPageSize && at != last) {
        next = at;
        return false;
      }
      last = at;
      table_.codec().UnpackKey(*slot, name);
      visit(name, {.exists = true, .value = slot->box()->value(), .now = now});
      return true;
    };
    engine_.request_marks(static_cast<std::uint32_t>(shard))
        .VisitUnknown(lease_end, table_, now, list);
  }
  return std::to_string(next);
}

}  // namespace once::internal
