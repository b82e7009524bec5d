// Runs the store's rules on a server's entries: read, decide here, then compare and swap.

#ifndef ONCE_REMOTE_ENTRIES_H_
#define ONCE_REMOTE_ENTRIES_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "once/outcome.h"
#include "remote/layout.h"
#include "remote/router.h"
#include "store/backend.h"

namespace once::remote {

// Each method is that of `Backend`.
class RemoteEntries {
 public:
  RemoteEntries(Router& router, const Layout& layout) : router_(router), layout_(layout) {}

  Outcome Claim(std::string_view key, std::string_view value, internal::Millis ttl) const;

  // `issued` may be null. Returns the event of the rule's last run.
  absl::StatusOr<std::optional<internal::Event>> Update(internal::Space space,
                                                        std::string_view name,
                                                        const internal::IssuedToken* issued,
                                                        internal::Rule rule) const;

  absl::StatusOr<std::string> ScanRequests(std::string_view cursor,
                                           internal::RequestVisitor visit) const;

 private:
  absl::Status VisitRequests(ReplyView keys, internal::RequestVisitor visit) const;

  Router& router_;
  const Layout& layout_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_ENTRIES_H_
