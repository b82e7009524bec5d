// Talking to the operator on standard error, which leaves standard output to the report.

#ifndef ONCE_PROGRAMS_ONCE_ADMIN_CONSOLE_H_
#define ONCE_PROGRAMS_ONCE_ADMIN_CONSOLE_H_

#include <atomic>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "programs/once-admin/arguments.h"

namespace once::admin {

// Shows that work goes on, once it has taken a second, until this object is destroyed.
class Progress {
 public:
  explicit Progress(std::string doing);

  // How much is done, from 0 to 1. Safe from any thread.
  void Set(double share) { share_ = share; }

 private:
  void Show(const std::stop_token& stop) const;

  const std::string doing_;
  std::atomic<double> share_ = -1;
  std::jthread thread_;
};

// Says what will happen. Throws `Failure` unless --yes was given or the operator types "yes".
void Confirm(const Arguments& arguments, const std::string& consequence);

// From now on, the first SIGINT or SIGTERM does not end the process. It makes `CheckInterrupt`
// fail, so that a command can remove its unfinished files.
void DeferInterrupts();
absl::Status CheckInterrupt();

}  // namespace once::admin

#endif  // ONCE_PROGRAMS_ONCE_ADMIN_CONSOLE_H_
