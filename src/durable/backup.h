// Copies what a restore can use out of a store that is serving.
//
// A backup is a series of effects: the pages of a `Dump`, each followed by what was logged while it
// was read, and then an anchor. Replaying them gives the store as it was at the last page. A store
// in memory has no log, so each of its entries is as it was when its own page was read.

#ifndef ONCE_DURABLE_BACKUP_H_
#define ONCE_DURABLE_BACKUP_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "durable/dump.h"
#include "durable/durable_log.h"
#include "durable/tap.h"

namespace once::internal {

// For one thread at a time. The engine must outlive it.
class Backup {
 public:
  // FailedPrecondition while the store has another backup under way. One that has read no page for
  // `Tap::kPatience` gives way instead, and fails at its next page.
  static absl::StatusOr<std::unique_ptr<Backup>> Start(Engine& engine);
  ~Backup();
  Backup(const Backup&) = delete;
  Backup& operator=(const Backup&) = delete;

  // The next effects, which may be none. The last page raises `position` to what the whole backup
  // depends on. After an error or an exception, the backup is of no use.
  absl::StatusOr<std::string> NextPage(Position& position);

  [[nodiscard]] bool done() const { return dump_.done(); }
  [[nodiscard]] std::uint64_t cursor() const { return dump_.cursor(); }

 private:
  explicit Backup(Engine& engine);

  Engine& engine_;
  DurableLog* log_ = nullptr;  // Set if its tap is open for this backup.
  Tap::Reader reader_ = 0;
  Dump dump_;
};

// Appends to `out` the effects that a restored store may have, which hold no token and no secret
// of the store's. Those are on requests, and on the keys that `keeps_key` accepts. A request that
// is running at `now` becomes unknown, and loses its holder and its token.
//
// A redis:// client keeps every kind of entry in a key. Each such key is treated as the entry that
// it holds, so no `keeps_key` can keep a token.
enum class Source : bool { kDump, kLog };
using KeyFilter = absl::FunctionRef<bool(std::string_view key)>;
absl::Status Sift(Engine& engine, std::string_view effects, Source source, Millis now,
                  KeyFilter keeps_key, std::string& out);

}  // namespace once::internal

#endif  // ONCE_DURABLE_BACKUP_H_
