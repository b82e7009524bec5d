// An operator's passes over a whole store: measuring it, and purging it.
//
// Each call does one short step of a pass, under one shard's lock, and returns the next cursor as
// `Transaction::Scan` does. A cursor means nothing once the store has been reopened.

#ifndef ONCE_ENGINE_SWEEPS_H_
#define ONCE_ENGINE_SWEEPS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/engine.h"

namespace once::internal {

inline constexpr std::size_t kSweepSlots = 256;

// How much of a pass is done when a step has returned `cursor`.
int ThousandthsAt(Engine& engine, std::uint64_t cursor);

// Receives an entry's space, its group and the memory that it takes. The group is a token's
// `OwnerTag`, a request's scope, or the purpose of a ticket or a code. Other entries have none.
using UsageVisitor = absl::FunctionRef<void(Space, std::string_view group, std::int64_t bytes)>;
std::uint64_t MeasureStep(Engine& engine, std::uint64_t cursor, UsageVisitor visit);

// What to drop, and what has been found so far.
struct Purge {
  enum class Of : bool { kRequests, kTokens };

  Of of = Of::kTokens;
  std::optional<std::string_view> name{};  // The scope or the owner. Without it, every token.
  bool dry_run = false;

  std::int64_t tokens = 0;  // A released request counts as the token that it stands for.
  std::int64_t done = 0;
  std::int64_t unknown = 0;
  std::int64_t running = 0;  // These stay, or a retry could run beside the first attempt.
};

// It only erases, so it works when memory or the disk is full.
absl::StatusOr<std::uint64_t> PurgeStep(Engine& engine, std::uint64_t cursor, Purge& purge,
                                        Position& position);

}  // namespace once::internal

#endif  // ONCE_ENGINE_SWEEPS_H_
