// What a `RequestGuard` and a `Lease` have in common. Not for direct use.

#ifndef ONCE_HOLDING_H_
#define ONCE_HOLDING_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "once/token.h"

namespace once::internal {

class Backend;
struct Tether;

// The right to one request or lock, proved by a random secret. The destructor calls `drop` to tell
// the store, unless `Settle` was called. The name of a moved-from `Holding` is empty.
//
// A user's shared library must export nothing of this namespace. So the members that a user's code
// inlines are hidden, and they give no type of this namespace to a template.
class Holding {
 public:
  using Drop = void (*)(const Holding&);

  // `tether` shows whether `backend` has closed. It may be null if `backend` outlives this object.
  Holding(Backend& backend, std::shared_ptr<void> tether, std::string_view name,
          const Token& secret, std::uint64_t fence, Drop drop)
      : backend_(&backend),
        tether_(std::move(tether)),
        name_(name),
        secret_(secret),
        fence_(fence),
        drop_(drop) {}
  [[gnu::visibility("hidden")]] Holding(Holding&& other) noexcept
      : backend_(other.backend_),
        tether_(std::move(other.tether_)),
        name_(std::move(other.name_)),
        secret_(other.secret_),
        fence_(other.fence_),
        drop_(other.drop_) {
    other.drop_ = nullptr;
    other.name_.clear();
  }
  Holding& operator=(Holding&& other) noexcept;
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  [[gnu::visibility("hidden")]] ~Holding() {
    if (drop_ != nullptr) drop_(*this);
  }

  void Settle() { drop_ = nullptr; }

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] Tether* tether() const { return static_cast<Tether*>(tether_.get()); }
  [[nodiscard]] std::shared_ptr<void> ShareTether() const { return tether_; }
  [[nodiscard, gnu::visibility("hidden")]] std::string_view name() const { return name_; }
  [[nodiscard]] std::string_view secret() const { return BytesOf(secret_); }
  [[nodiscard, gnu::visibility("hidden")]] std::uint64_t fence() const { return fence_; }

  static std::string_view BytesOf(const Token& secret) {
    return {reinterpret_cast<const char*>(secret.bytes().data()), secret.bytes().size()};
  }

 private:
  Backend* backend_;
  std::shared_ptr<void> tether_;
  std::string name_;
  Token secret_;
  std::uint64_t fence_;
  Drop drop_;
};

}  // namespace once::internal

#endif  // ONCE_HOLDING_H_
