// Byte strings under keys of your choice. RESP clients see them in database 0.
//
//   // The client sent a request id, or the order has a unique number. Only the first goes on.
//   if (store.keys().Claim("order:" + id, 1h).won()) Charge();

#ifndef ONCE_KEYS_H_
#define ONCE_KEYS_H_

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/outcome.h"
#include "once/part.h"

namespace once {

// How long an entry lasts: a positive duration, or `kForever`.
using Ttl = std::optional<std::chrono::milliseconds>;
inline constexpr Ttl kForever = std::nullopt;

// A part of a `Store`. A copy of it keeps the store open. Each call is atomic and safe from
// any thread. An empty key, a key over 64 KiB, a value over 64 MiB or a TTL of zero or less is
// `kInvalidArgument`. Reading the value of a key that a RESP client made a hash, a set, a sorted
// set or a list is `kFailedPrecondition`.
class Keys : internal::Part {
 public:
  // Creates the key, and wins, only if it is absent. The short form stores the value "1".
  Outcome Claim(std::string_view key, Ttl ttl) const;
  Outcome Claim(std::string_view key, std::string_view value, Ttl ttl = kForever) const;

  // The value, or nothing if the key is absent.
  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const;

  // Creates or replaces the key, TTL included.
  absl::Status Put(std::string_view key, std::string_view value, Ttl ttl = kForever) const;

  // Deletes the key, and wins if it was there.
  Outcome Erase(std::string_view key) const;

  // Deletes the key, and gives its value to the one winner.
  OutcomeOf<std::string> GetAndDelete(std::string_view key) const;

  // Deletes the key, and wins, only if its value is `expected`.
  Outcome CompareAndDelete(std::string_view key, std::string_view expected) const;

  // Replaces the value, and wins, only if it is `expected`. The key keeps its deadline.
  Outcome CompareAndSwap(std::string_view key, std::string_view expected,
                         std::string_view desired) const;

  // Gives the key a new TTL, counted from now, and wins if it was there.
  Outcome Expire(std::string_view key, Ttl ttl) const;

  // The same operations for event loops; see `Callback`.
  void Claim(std::string_view key, Ttl ttl, Callback<Outcome> done) const;
  void Claim(std::string_view key, std::string_view value, Ttl ttl, Callback<Outcome> done) const;
  void Get(std::string_view key, Callback<absl::StatusOr<std::optional<std::string>>> done) const;
  void Put(std::string_view key, std::string_view value, Ttl ttl,
           Callback<absl::Status> done) const;
  void Erase(std::string_view key, Callback<Outcome> done) const;
  void GetAndDelete(std::string_view key, Callback<OutcomeOf<std::string>> done) const;
  void CompareAndDelete(std::string_view key, std::string_view expected,
                        Callback<Outcome> done) const;
  void CompareAndSwap(std::string_view key, std::string_view expected, std::string_view desired,
                      Callback<Outcome> done) const;
  void Expire(std::string_view key, Ttl ttl, Callback<Outcome> done) const;

 private:
  friend class Store;
  explicit Keys(const Part& part) : Part(part) {}
};

}  // namespace once

#endif  // ONCE_KEYS_H_
