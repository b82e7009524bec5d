#include "store/request_marks.h"

#include "store/spaces.h"

namespace once::internal {

const Slot* RequestMarks::Mark::Find(Table& table, Millis now) const {
  const Slot* const found = table.Find(
      hash, [this](const Slot& slot) { return slot.hi == hi && slot.space() == kRequestSpace; });
  return found != nullptr && found->near_deadline() >= now ? found : nullptr;
}

std::span<const RequestMarks::Mark> RequestMarks::Prune(Table& table, Millis now) {
  constexpr std::size_t kSlack = 16;
  for (const Mark& mark : marks_) table.SpotOf(mark.hash).Prefetch();
  const auto stale = [&](const Mark& mark) {
    const Slot* const slot = mark.Find(table, now);
    return slot == nullptr || !RequestIn(*slot).open();
  };
  marks_.erase(std::remove_if(marks_.begin(), marks_.end(), stale), marks_.end());
  std::ranges::sort(marks_);
  marks_.erase(std::unique(marks_.begin(), marks_.end()), marks_.end());
  if (marks_.capacity() > 4 * (marks_.size() + kSlack)) marks_.shrink_to_fit();
  return marks_;
}

}  // namespace once::internal
