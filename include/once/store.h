// `once` makes an operation happen once. Start here.
//
//   using namespace std::chrono_literals;
//
//   absl::StatusOr<once::Store> store = once::Store::Open("tokens");
//   absl::StatusOr<once::Token> token = store->tokens().Issue("user_001", 5min);
//   std::string text = token->ToString();
//   ...
//   if (store->tokens().Consume(text, "user_001").won()) Charge();

#ifndef ONCE_STORE_H_
#define ONCE_STORE_H_

#include <filesystem>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "once/keys.h"
#include "once/locks.h"
#include "once/options.h"
#include "once/records.h"
#include "once/requests.h"
#include "once/stats.h"
#include "once/tokens.h"

namespace once {

// A handle to a store. Copies share the store, which closes with the last of them. Every call is
// safe from any thread.
//
// Deadlines follow elapsed time, whatever the wall clock does. An entry is never dropped before
// its deadline, and expired entries give their memory back without any call.
//
// A store belongs to the process that opened it. In a forked child, where a copy would give each
// token a second winner, every call fails; a store opened in the child works.
class Store {
 public:
  // Opens or creates a durable store in the folder `dir`. No call on it answers, even with a read
  // or a refusal, before the writes that the answer depends on are on disk.
  static absl::StatusOr<Store> Open(const std::filesystem::path& dir, const Options& options = {});

  // A store that keeps nothing. After a restart its tokens are refused and its claims forgotten.
  static Store InMemory(const Options& options = {});

  // For the project's other components.
  explicit Store(std::shared_ptr<internal::Backend> backend) : backend_(std::move(backend)) {}
  [[nodiscard]] internal::Backend& backend() const { return *backend_; }

  // A move copies too, so no handle is ever empty.
  Store(const Store&) = default;
  Store& operator=(const Store&) = default;
  ~Store() = default;

  [[nodiscard]] Tokens tokens() const { return Tokens(*backend_); }
  [[nodiscard]] Keys keys() const { return Keys(*backend_); }
  [[nodiscard]] Requests requests() const { return Requests(*backend_); }
  [[nodiscard]] Records records() const { return Records(*backend_); }
  [[nodiscard]] Locks locks() const { return Locks(*backend_); }
  [[nodiscard]] Stats stats() const;

 private:
  std::shared_ptr<internal::Backend> backend_;
};

}  // namespace once

#endif  // ONCE_STORE_H_
