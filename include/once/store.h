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

#include "absl/status/statusor.h"
#include "once/codes.h"
#include "once/keys.h"
#include "once/locks.h"
#include "once/options.h"
#include "once/records.h"
#include "once/requests.h"
#include "once/stats.h"
#include "once/tickets.h"
#include "once/tokens.h"

namespace once {

// A handle to a store. Copies of it and of its parts share the store, which closes with the last of
// them. Every call is safe from any thread.
//
// Deadlines follow elapsed time, whatever the wall clock does. An entry is never dropped before
// its deadline, and expired entries give their memory back without any call.
//
// A store belongs to the process that opened it. In a forked child every call on it fails, since
// the child's copy would give each token a second winner. A store that the child opens works.
class Store {
 public:
  // Opens or creates a durable store in the folder `dir`. No call on it answers, even with a read
  // or a refusal, before the writes that the answer depends on are on disk. Only the last folder of
  // the path is ever made; see also `Options::must_exist`.
  static absl::StatusOr<Store> Open(const std::filesystem::path& dir, const Options& options = {});

  // A store that keeps nothing. After a restart its tokens are refused and its claims forgotten.
  static Store InMemory(const Options& options = {});

  // For the project's other components.
  explicit Store(std::shared_ptr<internal::Backend> backend);
  [[nodiscard]] internal::Backend& backend() const { return *parts_->backend; }

  // Moving copies, so a moved-from handle still works.
  Store(const Store&) = default;
  Store& operator=(const Store&) = default;
  ~Store() = default;

  // These return references, so `store.tokens().Consume(..)` does not touch the reference count.
  [[nodiscard]] const Tokens& tokens() const& { return parts_->tokens; }
  [[nodiscard]] const Keys& keys() const& { return parts_->keys; }
  [[nodiscard]] const Requests& requests() const& { return parts_->requests; }
  [[nodiscard]] const Records& records() const& { return parts_->records; }
  [[nodiscard]] const Locks& locks() const& { return parts_->locks; }
  [[nodiscard]] const Tickets& tickets() const& { return parts_->tickets; }
  [[nodiscard]] const Codes& codes() const& { return parts_->codes; }

  // On a temporary `Store` they return a copy, which keeps the store open.
  [[nodiscard]] Tokens tokens() const&& { return parts_->tokens; }
  [[nodiscard]] Keys keys() const&& { return parts_->keys; }
  [[nodiscard]] Requests requests() const&& { return parts_->requests; }
  [[nodiscard]] Records records() const&& { return parts_->records; }
  [[nodiscard]] Locks locks() const&& { return parts_->locks; }
  [[nodiscard]] Tickets tickets() const&& { return parts_->tickets; }
  [[nodiscard]] Codes codes() const&& { return parts_->codes; }

  [[nodiscard]] Stats stats() const;

 private:
  struct Parts {
    internal::Backend* backend;
    Tokens tokens;
    Keys keys;
    Requests requests;
    Records records;
    Locks locks;
    Tickets tickets;
    Codes codes;
  };

  std::shared_ptr<const Parts> parts_;
};

}  // namespace once

#endif  // ONCE_STORE_H_
