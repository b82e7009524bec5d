// What `Tokens`, `Keys` and the other parts of a `Store` have in common. Not for direct use.

#ifndef ONCE_PART_H_
#define ONCE_PART_H_

#include <memory>
#include <utility>

namespace once::internal {

class Backend;

class Part {
 public:
  explicit Part(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}

  // Moving copies, so a moved-from part still works. Were these inline, a user's shared library
  // would export them.
  Part(const Part&) noexcept;
  Part& operator=(const Part&) noexcept;
  ~Part();

 protected:
  [[nodiscard]] Backend& backend() const { return *backend_; }

 private:
  std::shared_ptr<Backend> backend_;
};

}  // namespace once::internal

#endif  // ONCE_PART_H_
