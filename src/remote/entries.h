// Runs the store's rules on a server's entries: read, decide here, then compare and swap.
//
// The read is skipped when the entry and the time can be guessed. The swap checks a guess as it
// does a read, and answers a wrong one with the truth, so a wrong guess costs what the read would.

#ifndef ONCE_REMOTE_ENTRIES_H_
#define ONCE_REMOTE_ENTRIES_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "api/backend.h"
#include "once/outcome.h"
#include "remote/guesses.h"
#include "remote/layout.h"
#include "remote/repairs.h"
#include "remote/router.h"
#include "remote/scripts.h"

namespace once::remote {

// Each method implements the `Backend` method of the same name.
class RemoteEntries {
 public:
  RemoteEntries(Router& router, const Layout& layout) : router_(router), layout_(layout) {}

  Outcome Claim(std::string_view key, std::string_view value, internal::Millis ttl) const;
  Outcome EraseIfEqual(internal::Space space, std::string_view name, std::string_view expected);

  // `issued` may be null. Returns the event of the rule's last run. If it fails, a begin or an
  // acquisition that may have happened is taken back in the background.
  absl::StatusOr<std::optional<internal::Event>> Update(internal::Space space,
                                                        std::string_view name,
                                                        const internal::IssuedToken* issued,
                                                        internal::Rule rule);

  absl::StatusOr<std::string> ScanRequests(std::string_view cursor,
                                           internal::RequestVisitor visit) const;

  [[nodiscard]] Repairs& repairs() { return repairs_; }

 private:
  [[nodiscard]] Command ReturnToken(const Target& target, std::string_view name,
                                    const Reading& seen, internal::Millis deadline) const;
  Repairs::Repair RepairOf(internal::Space space, std::string_view name, Undo undo);
  [[nodiscard]] Target TargetOf(internal::Space space, std::string_view name,
                                const internal::IssuedToken* issued) const;
  // The result views `value`.
  std::optional<Reading> Guess(const Target& target, std::string& value);
  // Parses the reply to a read or to a swap that lost, and keeps what the next guess needs.
  absl::StatusOr<Reading> Learn(const Target& target, const Command& answered);
  absl::Status VisitRequests(ReplyView keys, internal::RequestVisitor visit) const;

  Router& router_;
  const Layout& layout_;
  RecentEntries recent_;
  Repairs repairs_;  // Declared last, since its thread uses the other members.
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_ENTRIES_H_
