// The time that scripts may take.

#ifndef ONCE_RESP_TIME_LIMIT_H_
#define ONCE_RESP_TIME_LIMIT_H_

#include <chrono>
#include <ctime>

namespace once::resp {

// It starts when it is made. It is cheap to read, and right to within a few milliseconds.
class TimeLimit {
 public:
  explicit TimeLimit(std::chrono::milliseconds allowed) : allowed_(allowed), start_(Now()) {}

  bool passed() const { return Now() - start_ > allowed_; }
  std::chrono::milliseconds allowed() const { return allowed_; }

 private:
  static std::chrono::milliseconds Now() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return std::chrono::milliseconds(now.tv_sec * 1000 + now.tv_nsec / 1'000'000);
  }

  std::chrono::milliseconds allowed_;
  std::chrono::milliseconds start_;
};

}  // namespace once::resp

#endif  // ONCE_RESP_TIME_LIMIT_H_
