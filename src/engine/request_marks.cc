#include "engine/request_marks.h"

#include <charconv>
#include <utility>

#include "engine/transaction.h"
#include "rules/checks.h"
#include "rules/spaces.h"

namespace once::internal {
namespace {

// A list this short does not count against the memory limit.
constexpr std::size_t kUnchargedMarks = 64;

using Mark = RequestMarks::Mark;

// The low half of a cursor, which never changes for a key. The high half is the shard's number.
std::uint64_t PlaceOf(const Mark& mark) { return mark.hash >> 32; }

}  // namespace

const Slot* RequestMarks::Mark::Find(Table& table, Millis now) const {
  const Slot* const found = table.Find(
      hash, [this](const Slot& slot) { return slot.hi == hi && slot.space() == kRequestSpace; });
  return found != nullptr && found->near_deadline() >= now ? found : nullptr;
}

void RequestMarks::MakeRoom(Table& table, Millis now) {
  Prune(table, now);
  marks_.reserve(2 * marks_.size());
  Charge(table);
}

void RequestMarks::Restore(Mark mark, Table& table) {
  if (!WithinMemory([&] { Add(mark, table, 0); })) incomplete_ = true;
}

void RequestMarks::MarkAll(Table& table) {
  table.ScanShard(shard_, [this](const Slot& slot) {
    if (slot.space() != kRequestSpace) return;
    if (RequestIn(slot).open()) marks_.push_back({slot.hash, slot.hi});
  });
  incomplete_ = false;
  Charge(table);
}

void RequestMarks::Charge(Table& table) {
  const auto marks =
      static_cast<std::uint32_t>(marks_.capacity() > kUnchargedMarks ? marks_.capacity() : 0);
  const std::int64_t more = std::int64_t{marks} - std::exchange(charged_marks_, marks);
  Shard& shard = table.shards()[shard_];
  shard.lock.AssertHeld();
  table.AddOtherBytes(shard, more * std::int64_t{sizeof(Mark)});
}

std::span<const RequestMarks::Mark> RequestMarks::Prune(Table& table, Millis now) {
  if (incomplete_) MarkAll(table);
  for (const Mark& mark : marks_) table.SpotOf(mark.hash).Prefetch();
  const auto stale = [&](const Mark& mark) {
    const Slot* const slot = mark.Find(table, now);
    return slot == nullptr || !RequestIn(*slot).open();
  };
  marks_.erase(std::remove_if(marks_.begin(), marks_.end(), stale), marks_.end());
  std::ranges::sort(marks_);
  marks_.erase(std::unique(marks_.begin(), marks_.end()), marks_.end());
  if (marks_.capacity() > 4 * marks_.size() + kUnchargedMarks) {
    WithinMemory([this] { marks_.shrink_to_fit(); });
    Charge(table);
  }
  return marks_;
}

void RequestMarks::Recount(Table& table, Millis now, Unknown& unknown) {
  std::uint64_t count = 0;
  Millis oldest_lapse = kNever;
  for (const Mark& mark : Prune(table, now)) {
    const RequestEntry entry = RequestIn(*mark.Find(table, now));
    if (!entry.UnknownAt(now)) continue;
    ++count;
    oldest_lapse = std::min(oldest_lapse, entry.header.lease_end);
  }
  unknown.oldest_lapse.Set(oldest_lapse);
  unknown.count.Set(count);
}

absl::StatusOr<std::string> Transaction::ScanUnknownRequests(std::string_view cursor,
                                                             RequestVisitor visit) {
  constexpr std::size_t kPageSize = 100;
  // Every other caller waits for a page, so it ends early among many requests that are running.
  constexpr std::size_t kMostLookups = 20'000;
  const std::size_t shards = table_.shards().size();
  std::uint64_t from = 0;
  const auto [end, error] = std::from_chars(cursor.begin(), cursor.end(), from);
  if (error != std::errc() || end != cursor.end() || from >> 32 >= shards) {
    return BadArgument("cursor", "must be 0 or come from the previous page");
  }
  const Millis now = this->now();
  std::size_t visited = 0;
  std::size_t lookups = 0;
  std::string name;
  for (std::uint32_t shard = Table::ShardOfCursor(from); shard < shards; ++shard) {
    const std::uint64_t start = std::uint64_t{shard} << 32;
    if (lookups >= kMostLookups) return std::to_string(start);
    const std::span<const Mark> marks = engine_.request_marks(shard).Prune(table_, now);
    lookups += marks.size();
    std::uint64_t last = 0;
    for (const Mark& mark : marks) {
      const std::uint64_t at = start | PlaceOf(mark);
      const Slot* const slot = at >= from ? mark.Find(table_, now) : nullptr;
      if (slot == nullptr || !RequestIn(*slot).UnknownAt(now)) continue;
      if (visited++ >= kPageSize && at != last) return std::to_string(at);
      last = at;
      table_.codec().UnpackKey(*slot, name);
      visit(name, {.exists = true, .value = slot->box()->value(), .now = now});
    }
  }
  return "0";
}

}  // namespace once::internal
