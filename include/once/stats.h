// What a `Store` holds and has done. The server's `INFO` and metrics show the same numbers.

#ifndef ONCE_STATS_H_
#define ONCE_STATS_H_

#include <array>
#include <chrono>
#include <cstdint>

#include "absl/status/status.h"

namespace once {

// Totals count from when the store was opened. The numbers are read one by one while other threads
// work, so they need not add up exactly.
struct Stats {
  // Entries held now, including any that have expired and are about to be reclaimed.
  std::uint64_t tokens = 0;
  std::uint64_t keys = 0;  // In all 16 databases.
  std::uint64_t requests = 0;
  std::uint64_t records = 0;
  std::uint64_t locks = 0;
  std::uint64_t tickets = 0;  // Spent and void ones too. A chain of rotations counts as one.
  std::uint64_t codes = 0;    // Also the subjects who have only failures or a wait on record.

  std::uint64_t issued = 0;    // Tokens issued.
  std::uint64_t consumed = 0;  // Consumes that won.
  std::uint64_t refused = 0;   // Consumes that were refused.
  std::uint64_t expired = 0;   // Entries of any kind reclaimed after their deadline.

  std::uint64_t replayed = 0;           // Duplicate requests given the stored response.
  std::uint64_t mismatched = 0;         // Request keys reused with another payload.
  std::uint64_t stale_completions = 0;  // Completions from an attempt that is not the holder.
  std::uint64_t unknown_requests = 0;   // Requests that may or may not have run, now.
  std::chrono::milliseconds oldest_unknown_age{0};

  std::uint64_t tickets_issued = 0;
  std::uint64_t tickets_redeemed = 0;
  std::uint64_t tickets_rotated = 0;  // A repeat within the grace is not counted.
  std::uint64_t tickets_reused = 0;   // Spent tickets presented again. Each may be a theft.
  std::uint64_t codes_issued = 0;
  std::uint64_t codes_verified = 0;  // Codes that won.
  std::uint64_t codes_wrong = 0;     // Attempts that failed.
  std::uint64_t code_lockouts = 0;   // Lockouts begun. Each may be an attack.

  std::uint64_t memory_bytes = 0;       // What entries take; compared with the limit.
  std::uint64_t max_memory_bytes = 0;   // The limit.
  std::uint64_t table_bytes = 0;        // The table's slots, used or not.
  std::uint64_t refused_for_space = 0;  // Writes refused because memory was full.

  // How late the last round of reclaiming ran. Lookups check deadlines themselves, so lag costs
  // only memory.
  std::chrono::milliseconds expiry_lag{0};
  // How often a thread found a shard's lock taken.
  std::uint64_t lock_contentions = 0;

  bool durable = false;
  bool recovered = false;  // The folder already held a store when it was opened.
  std::uint64_t disk_bytes = 0;
  std::uint64_t compactions = 0;
  std::uint64_t failed_compactions = 0;
  // Why the latest compaction failed, or OK if it did not. While compactions fail, the log grows.
  absl::Status compaction_status;
  std::uint64_t syncs = 0;
  std::chrono::microseconds sync_time{0};  // Of all syncs together.
  // `syncs_within[i]` counts the syncs that took at most `kSyncBounds[i]`.
  static constexpr std::array<std::chrono::microseconds, 6> kSyncBounds = {
      std::chrono::microseconds(100), std::chrono::microseconds(300), std::chrono::milliseconds(1),
      std::chrono::milliseconds(10),  std::chrono::milliseconds(100), std::chrono::seconds(1)};
  std::array<std::uint64_t, kSyncBounds.size()> syncs_within{};

  // OK, or why writes are being refused: full memory, a full disk, a failed sync or a missing
  // folder.
  absl::Status write_status;
};

}  // namespace once

#endif  // ONCE_STATS_H_
