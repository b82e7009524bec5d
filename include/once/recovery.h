// Checks a stopped store, and makes a damaged one open again.
//
//   absl::StatusOr<once::CheckReport> report = once::CheckStore("tokens");
//   if (absl::IsDataLoss(report.status())) { ... restore the disk, or once::SalvageStore ... }
//
// Both functions take the folder given to Store::Open, and are refused while a store has it open.
// docs/durability.md says what counts as damage.

#ifndef ONCE_RECOVERY_H_
#define ONCE_RECOVERY_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "once/prerequisites.h"

namespace once {

struct CheckReport {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  // What a crash left of a write that was never answered. Opening the store drops it.
  std::uint64_t torn_bytes = 0;

  // One line for an operator.
  std::string ToString() const;
};

// Reads and verifies everything that Store::Open would, and changes nothing. Damage is a DataLoss
// error that names the file and the offset; a folder that holds no store is NotFound.
absl::StatusOr<CheckReport> CheckStore(const std::filesystem::path& folder);

struct SalvageReport {
  // Each damaged place. If there is none, nothing was dropped.
  std::vector<std::string> damage;
  // Says between which times the unreadable writes were made, and so which claims may be missing.
  std::vector<std::string> warnings;
  std::uint64_t entries_kept = 0;
  std::uint64_t entries_dropped = 0;
  // A folder that holds the files as they were, and `dropped.txt`, which lists the dropped keys.
  std::filesystem::path evidence;

  // A few lines for an operator.
  std::string ToString() const;
};

// Makes a damaged store open again. The unreadable writes may have spent anything that existed
// before them, so every token, ticket, key and record last written before the damage is dropped,
// and each such code's subject is locked out. A dropped token or ticket is refused, which is safe.
// A dropped or unreadable claim can be won a second time: read the report before serving again. If
// this is interrupted, run it again.
absl::StatusOr<SalvageReport> SalvageStore(const std::filesystem::path& folder);

}  // namespace once

#endif  // ONCE_RECOVERY_H_
