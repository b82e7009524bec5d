// Runs the operations on tickets and codes against a server: read, decide here, then compare and
// swap. The entries of one cohort share a hash tag, so that one script can change them together.
//
// A ticket's route is that tag, masked with an HMAC of the ticket's nonce. The key of the HMAC is
// the routing key, which the first issue stores on the server. If the key is lost, older tickets
// lead to the wrong tag and are invalid. A revocation needs no key, so it cannot miss.

#ifndef ONCE_REMOTE_CREDENTIALS_H_
#define ONCE_REMOTE_CREDENTIALS_H_

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "remote/layout.h"
#include "remote/router.h"
#include "rules/entries.h"

namespace once::remote {

// What a store keeps between calls. Safe from any thread.
class RoutingKey {
 public:
  RoutingKey(Router& router, const Layout& layout) : router_(router), layout_(layout) {}

  // The key as the server had it within the last second. It is empty if the server has none, unless
  // `create` is set.
  absl::StatusOr<std::string> Get(bool create);

 private:
  Router& router_;
  const Layout& layout_;
  internal::Mutex mutex_;
  std::string key_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point good_until_ ABSL_GUARDED_BY(mutex_);
};

// Serves one call.
class ServerEntries final : public internal::Entries {
 public:
  // Each update that ends well tells `count` of its event. One that a full server refuses tells it
  // of `kRefusedForSpace`.
  using Counter = absl::FunctionRef<void(internal::Event)>;
  ServerEntries(Router& router, const Layout& layout, RoutingKey& routing_key, Counter count)
      : router_(router), layout_(layout), routing_key_(routing_key), count_(count) {}

  void Name(std::size_t index, internal::Space space, std::string_view key) override {
    names_.at(index) = {space, key};
  }
  absl::Status Update(internal::Cohort cohort, std::size_t count,
                      internal::JointRule rule) override;
  absl::Status Glance(internal::Cohort route, std::string_view nonce,
                      absl::FunctionRef<void(std::string_view value)> visit) override;
  absl::StatusOr<internal::Cohort> Route(internal::Cohort cohort, std::string_view nonce,
                                         internal::Cohort random) override;
  void Draw(std::span<char> secret) override;

 private:
  Router& router_;
  const Layout& layout_;
  RoutingKey& routing_key_;
  Counter count_;
  std::array<std::pair<internal::Space, std::string_view>, internal::kMostJointEntries> names_{};
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_CREDENTIALS_H_
