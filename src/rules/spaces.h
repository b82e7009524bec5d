// How the store divides the table, and the limits on what goes in it.

#ifndef ONCE_RULES_SPACES_H_
#define ONCE_RULES_SPACES_H_

#include <cstddef>
#include <cstdint>

#include "base/types.h"

namespace once::internal {

// These numbers are written to disk.
inline constexpr Space kTokenSpace = kRandomSpace;
inline constexpr int kDatabases = 16;
constexpr Space Database(int number) { return static_cast<Space>(1 + number); }
inline constexpr Space kRequestSpace{17};
inline constexpr Space kRecordSpace{18};
inline constexpr Space kLockSpace{19};
inline constexpr Space kTicketSpace{20};
inline constexpr Space kSubjectSpace{21};  // The generations that tickets are issued under.
inline constexpr Space kCodeSpace{22};

inline constexpr std::size_t kMaxKeyBytes = std::size_t{64} << 10;
inline constexpr std::size_t kMaxValueBytes = std::size_t{64} << 20;
// Of all the keys and values that one transaction writes.
inline constexpr std::size_t kMaxTransactionBytes = std::size_t{512} << 20;

// What the store counts in each shard. The first three share a cache line with the shard's lock.
enum class Event : std::uint8_t {
  kIssued,
  kConsumed,
  kRefused,
  kReplayed,
  kMismatched,
  kStaleCompletion,
  kTicketIssued,
  kTicketRedeemed,
  kTicketRotated,
  kTicketReused,
  kCodeIssued,
  kCodeVerified,
  kCodeWrong,  // Other than the last attempt, which is a lockout.
  kLockout,
  kRefusedForSpace,  // Keep this last.
};

// A point in the journal. A result is safe to act on once its position is synced. Position 0
// always is, and is the only one that a store in memory gives.
using Position = std::uint64_t;

}  // namespace once::internal

#endif  // ONCE_RULES_SPACES_H_
