// Which requests of one shard may be open, so that the unknown ones can be found among millions
// that are done.
//
// Every open request has a mark. Some marks are stale or double, since a request that ends is
// struck off only if that is quick, and one that expires not at all. Pruning drops those.

#ifndef ONCE_ENGINE_REQUEST_MARKS_H_
#define ONCE_ENGINE_REQUEST_MARKS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "rules/request_entry.h"
#include "table/table.h"

namespace once::internal {

// Every call needs the shard's lock.
class RequestMarks {
 public:
  // A mark refers to one request that may be open. It holds enough of the key to find the slot.
  struct Mark {
    // Null if the request has gone or expired.
    [[nodiscard]] const Slot* Find(Table& table, Millis now) const;

    friend auto operator<=>(const Mark&, const Mark&) = default;

    std::uint64_t hash;
    std::uint64_t hi;
  };

  void set_shard(std::uint32_t shard) { shard_ = static_cast<std::uint16_t>(shard); }

  // Prunes before the list grows, which costs each mark a constant on average.
  void Add(Mark mark, Table& table, Millis now) {
    if (marks_.size() == marks_.capacity()) [[unlikely]] {
      MakeRoom(table, now);
    }
    marks_.push_back(mark);
  }
  // The same for a request that a rollback has put back. It never throws.
  void Restore(Mark mark, Table& table);

  // Removes the mark of a request that has ended, if it is among the newest.
  void Strike(Mark mark, Table& table, Millis now) {
    constexpr std::size_t kMostLooks = 16;
    for (Mark& other : std::span(marks_).last(std::min(marks_.size(), kMostLooks))) {
      if (other != mark) continue;
      other = marks_.back();
      return marks_.pop_back();
    }
    // The mark stays behind, stale. Using its hash as a random number, prune about once each time
    // that a quarter of the list has gone stale.
    if ((mark.hash >> 16) % (marks_.size() + 1) < 4) Prune(table, now);
  }

  // Leaves exactly the open requests, in order.
  std::span<const Mark> Prune(Table& table, Millis now);
  // Marks every open request of the shard.
  void MarkAll(Table& table);

  // A count of a shard's unknown requests. Any thread may read it, without the lock.
  struct Unknown {
    Tally<std::uint64_t> count;
    Tally<Millis> oldest_lapse;  // The earliest end of a lease among them.
  };
  void Recount(Table& table, Millis now, Unknown& unknown);

 private:
  void MakeRoom(Table& table, Millis now);
  // Tells the table how much memory the list takes, after a change of its capacity.
  void Charge(Table& table);

  absl::InlinedVector<Mark, 1> marks_;
  std::uint32_t charged_marks_ = 0;
  std::uint16_t shard_ = 0;
  bool incomplete_ = false;  // A mark could not be restored, so pruning must read the whole shard.
};

// A request's value is too long for its slot, so it is in the box.
inline RequestEntry RequestIn(const Slot& slot) {
  return RequestEntry::Decode(slot.boxed() ? slot.box()->value() : std::string_view());
}

}  // namespace once::internal

#endif  // ONCE_ENGINE_REQUEST_MARKS_H_
