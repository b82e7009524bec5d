#include "durable/dump.h"

#include <algorithm>
#include <optional>

namespace once::internal {
namespace {

constexpr std::size_t kPageBytesPerSlot = 128;

}  // namespace

std::string_view Dump::NextPage() {
  page_.Reset();
  if (put_off_.empty()) {
    ScanPage();
  } else if (Continue(put_off_.back())) {
    put_off_.pop_back();
  }
  return page_.bytes();
}

void Dump::ScanPage() {
  Transaction transaction(engine_);
  transaction.LockCursor(cursor_);
  const auto visit = [this](Space space, std::string_view key, const Entry& entry) {
    if (page_full() || !entry.collection().small()) {
      put_off_.push_back({space, std::string(key)});
    } else {
      AddWhole(engine_.MakeKey(space, key), entry);
    }
  };
  cursor_ = transaction.Scan(cursor_, page_slots_, visit);
  scanned_ = cursor_ == 0;
}

bool Dump::Continue(PutOff& entry) {
  const Key key = engine_.MakeKey(entry.space, entry.key);
  Transaction transaction(engine_);
  transaction.Lock(key);
  const std::optional<Entry> found = transaction.Get(key);
  if (!found) return true;
  const Collection collection = found->collection();
  if (collection.small()) {
    AddWhole(key, *found);
    return true;
  }
  const auto add = [&](const Member& member) {
    page_.SetMember(key, found->type(), member, found->deadline());
    return !page_full();
  };
  if (found->type() == Type::kList) return ContinueList(entry, collection, add);
  entry.cursor = collection.Scan(entry.cursor, page_slots_, add);
  return entry.cursor == 0;
}

// Ranks shift with each push and pop at the front, but positions do not.
bool Dump::ContinueList(PutOff& entry, const Collection& list, MemberVisitor add) const {
  if (!entry.positions) {
    entry.positions = {list.PositionAt(0), list.PositionAt(list.size() - 1)};
  }
  PutOff::Positions& left = *entry.positions;
  const std::size_t first =
      list.CountWhile([&](const Member& m) { return m.position() < left.next; });
  const std::size_t end =
      list.CountWhile([&](const Member& m) { return m.position() <= left.last; });
  if (first >= end) return true;
  list.Visit(first, std::min(end - first, page_slots_), End::kFront, [&](const Member& member) {
    left.next = member.position() + 1;
    return add(member);
  });
  return left.next > left.last;
}

void Dump::AddWhole(const Key& key, const Entry& entry) {
  if (entry.type() == Type::kString) return page_.Put(key, entry.value(), entry.deadline());
  entry.collection().VisitAll([&](const Member& member) {
    page_.SetMember(key, entry.type(), member, entry.deadline());
    return true;
  });
}

bool Dump::page_full() const { return page_.bytes().size() >= page_slots_ * kPageBytesPerSlot; }

}  // namespace once::internal
