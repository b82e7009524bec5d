// What all the processes that share a folder must have in common.

#ifndef ONCE_SHARE_TERMS_H_
#define ONCE_SHARE_TERMS_H_

#include "absl/status/status.h"
#include "once/options.h"
#include "share/venue.h"

namespace once::share {

// Posts this process's terms, which makes it a member until `venue` is destroyed.
// `kFailedPrecondition` if another member's terms differ, or the folder is in exclusive use.
absl::Status AgreeTerms(const Venue& venue, const Options& options);

absl::Status ExclusiveUseError(const Venue& venue);
bool IsExclusiveUseError(const absl::Status& status);

// Whether any member other than `venue` shares the folder.
bool HasOtherMembers(const Venue& venue);

}  // namespace once::share

#endif  // ONCE_SHARE_TERMS_H_
