// Values with a version, for optimistic updates and for state machines.
//
//   // Of all the callers that read the same version, only one can update it.
//   if (store.records().Update("stock:7", seen.version, Less(seen.value)).won()) Ship();
//
//   const once::StateMachine order("unpaid", {{"unpaid", "paid"}, {"unpaid", "cancelled"}});
//   store.records().Create("order:7", order, details);
//   if (store.records().Move("order:7", order, "paid").won()) SendReceipt();

#ifndef ONCE_RECORDS_H_
#define ONCE_RECORDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "once/keys.h"
#include "once/outcome.h"
#include "once/part.h"

namespace once {

// A version rises with each write, though not by one. A key never has the same version twice, even
// if it is erased and created again or the store restarts.
using Version = std::uint64_t;

struct Record {
  std::string value;
  std::string state;  // Empty unless it was created with a `StateMachine`.
  Version version = 0;
};

// The moves that a kind of record may make. Declare it once, and pass it to each call.
struct StateMachine {
  struct Move {
    std::string from;
    std::string to;
  };

  StateMachine(std::string initial_state, std::vector<Move> allowed_moves)
      : initial(std::move(initial_state)), moves(std::move(allowed_moves)) {}

  std::string initial;
  std::vector<Move> moves;
};

// A part of a `Store`. A copy of it keeps the store open. Each call is atomic and safe from any
// thread. Records and `Keys` do not see each other's entries, but have the same limits. A write's
// winner gets the new version.
class Records : internal::Part {
 public:
  // Creates the record, and wins, only if it is absent. Later writes keep its deadline.
  OutcomeOf<Version> Create(std::string_view key, std::string_view value, Ttl ttl = kForever) const;
  OutcomeOf<Version> Create(std::string_view key, const StateMachine& machine,
                            std::string_view value = {}, Ttl ttl = kForever) const;

  // The record, or nothing if it is absent.
  absl::StatusOr<std::optional<Record>> Get(std::string_view key) const;

  // Replaces the value, and wins, only if the version is `expected`. The state stays.
  OutcomeOf<Version> Update(std::string_view key, Version expected, std::string_view value) const;

  // Changes the state to `to`, and wins, only if `machine` allows that move from the present state.
  // A state that no move leads to is `kInvalidArgument`.
  OutcomeOf<Version> Move(std::string_view key, const StateMachine& machine,
                          std::string_view to) const;

  // Deletes the record, and wins, only if the version is `expected`.
  Outcome Erase(std::string_view key, Version expected) const;

  // The same operations for event loops; see `Callback`.
  void Create(std::string_view key, std::string_view value, Ttl ttl,
              Callback<OutcomeOf<Version>> done) const;
  void Create(std::string_view key, const StateMachine& machine, std::string_view value, Ttl ttl,
              Callback<OutcomeOf<Version>> done) const;
  void Get(std::string_view key, Callback<absl::StatusOr<std::optional<Record>>> done) const;
  void Update(std::string_view key, Version expected, std::string_view value,
              Callback<OutcomeOf<Version>> done) const;
  void Move(std::string_view key, const StateMachine& machine, std::string_view to,
            Callback<OutcomeOf<Version>> done) const;
  void Erase(std::string_view key, Version expected, Callback<Outcome> done) const;

 private:
  friend class Store;
  explicit Records(const Part& part) : Part(part) {}
};

}  // namespace once

#endif  // ONCE_RECORDS_H_
