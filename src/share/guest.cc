#include "share/guest.h"

#include "share/terms.h"
#include "share/venue.h"

namespace once::share {

absl::StatusOr<int> DialHolder(const std::filesystem::path& folder) {
  const auto venue = Venue::Open(folder);
  if (!venue.ok()) return venue.status();
  return (*venue)->Dial(kTimeout, [&](Vigil& vigil) {
    if (!HasOtherMembers(**venue)) return absl::NotFoundError("nobody shares " + folder.string());
    vigil.HeedProgress();
    return vigil.CheckTime();
  });
}

}  // namespace once::share
