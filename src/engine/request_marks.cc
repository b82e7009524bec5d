#include "engine/request_marks.h"

#include <utility>

#include "rules/spaces.h"

namespace once::internal {
namespace {

// A list this short does not count against the memory limit.
constexpr std::size_t kUnchargedMarks = 64;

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

}  // namespace once::internal
