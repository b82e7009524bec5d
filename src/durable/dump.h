// Writes a store's entries out as effects, a page at a time, while the store is in use.

#ifndef ONCE_DURABLE_DUMP_H_
#define ONCE_DURABLE_DUMP_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/effects.h"
#include "engine/transaction.h"

namespace once::internal {

// Covers every entry and member that stays unchanged from the first page to the last. One that
// changes may be missed or shown in any of its states, and replaying the log corrects it.
class Dump {
 public:
  // A page holds one shard's lock while it reads about `page_slots` slots or members.
  Dump(Engine& engine, std::size_t page_slots) : engine_(engine), page_slots_(page_slots) {}

  [[nodiscard]] bool done() const { return scanned_ && put_off_.empty(); }
  // How far the scan has come.
  [[nodiscard]] std::uint64_t cursor() const { return cursor_; }
  // Valid until the next call.
  std::string_view NextPage();

 private:
  // An entry that would have made its page too long.
  struct PutOff {
    Space space;
    std::string key;
    std::uint64_t cursor = 0;  // Of `Collection::Scan`.
    // The part of a list that is left. It never grows, however fast the list does.
    struct Positions {
      std::int64_t next;
      std::int64_t last;
    };
    std::optional<Positions> positions{};
  };

  void ScanPage();
  // Returns whether the entry is finished.
  bool Continue(PutOff& entry);
  bool ContinueList(PutOff& entry, const Collection& list, MemberVisitor add) const;
  void AddWhole(const Key& key, const Entry& entry);
  [[nodiscard]] bool page_full() const;

  Engine& engine_;
  const std::size_t page_slots_;
  std::uint64_t cursor_ = 0;
  bool scanned_ = false;
  std::vector<PutOff> put_off_;
  Effects page_;
};

}  // namespace once::internal

#endif  // ONCE_DURABLE_DUMP_H_
