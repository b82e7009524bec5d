// Turns the keys in which redis:// clients kept a store into the engine's own entries.
// remote/layout.h gives the names of those keys, which no release may change.

#ifndef ONCE_ENGINE_ADOPTION_H_
#define ONCE_ENGINE_ADOPTION_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/engine.h"

namespace once::internal {

// The parts of a key that a redis:// client made.
struct HostedKey {
  // Nothing if the key has another form. The result views `key`.
  static std::optional<HostedKey> Parse(std::string_view key);

  std::string_view prefix;
  std::optional<Space> space{};  // None for a fence counter or the routing key.
  std::string_view name;
};

// What to adopt, and what has been found so far.
struct Adoption {
  std::string_view prefix;
  int database = 0;

  std::int64_t moved = 0;
  // Ticket generations that were dropped, because the subject has one in the engine already.
  // Leaving one for a later run could undo a revocation made in between.
  std::int64_t voided = 0;
  std::int64_t elsewhere = 0;  // Keys with this prefix in other databases.
  std::int64_t foreign = 0;    // Hosted keys with other prefixes.
  // The keys that stay where they are, because they are malformed or their place is taken.
  std::vector<std::string> left{};
};

// One step of a pass, as in sweeps.h. Each entry moves in one transaction, so it is always in
// exactly one place. A move frees about what it takes, and works when memory is full.
absl::StatusOr<std::uint64_t> AdoptStep(Engine& engine, std::uint64_t cursor, Adoption& adoption,
                                        Position& position);

}  // namespace once::internal

#endif  // ONCE_ENGINE_ADOPTION_H_
