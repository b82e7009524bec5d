// A folder to share, and other processes that share it.

#ifndef ONCE_TESTS_SHARE_FIXTURE_H_
#define ONCE_TESTS_SHARE_FIXTURE_H_

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>

#include "api/backend.h"
#include "base/random.h"
#include "once/share.h"
#include "share/member.h"

namespace once::share {

using namespace std::chrono_literals;

// Long enough for a heavily loaded machine. No passing test waits this long.
inline constexpr std::chrono::seconds kPatience(60);

inline bool Eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (; !holds(); std::this_thread::sleep_for(1ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

inline bool Holds(const Store& store) { return store.backend().current().engine() != nullptr; }

inline Token Issue(const Store& store) { return store.tokens().Issue("ann", 1h).value(); }

inline Request Order(const std::string& key) {
  return {.scope = "ann", .key = key, .fingerprint = "", .lease = 1h};
}

inline ::testing::AssertionResult Says(const absl::Status& status, absl::StatusCode code,
                                       std::string_view words) {
  if (status.code() == code && std::string(status.message()).find(words) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << status;
}

// A child process. It and the test take turns, each handing over with `Pass`.
class Child {
 public:
  // The child exits with success if `body` returns true. Make it before the test has threads.
  explicit Child(const std::function<bool(Child&)>& body) {
    int ends[2] = {};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_ = fork();
    line_ = ends[pid_ == 0 ? 0 : 1];
    close(ends[pid_ == 0 ? 1 : 0]);
    if (pid_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::_Exit(body(*this) ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  ~Child() {
    Kill();
    close(line_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Either side may call these two. `Await` returns false if the other side has gone.
  void Pass() const { send(line_, "!", 1, MSG_NOSIGNAL); }
  bool Await() const {
    char sign = 0;
    return read(line_, &sign, 1) == 1;
  }

  void Stop() const {
    kill(pid_, SIGSTOP);
    waitpid(pid_, nullptr, WUNTRACED);
  }
  void Continue() const { kill(pid_, SIGCONT); }
  void Kill() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) Succeeded();
  }
  // Waits for the child's end.
  bool Succeeded() {
    int status = -1;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return status == 0;
  }

 private:
  pid_t pid_;
  int line_;
};

class ShareTest : public ::testing::Test {
 protected:
  ShareTest() { std::filesystem::create_directory(root); }
  ~ShareTest() override { std::filesystem::remove_all(root); }

  [[nodiscard]] Store Enter(const Options& options = {}) const {
    return Join(folder, options, kPatience).value();
  }

  // The body of a child that shares the folder, passes, and closes when its turn comes again.
  [[nodiscard]] std::function<bool(Child&)> Sharing() const {
    return [this](Child& self) {
      const Store store = Enter();
      self.Pass();
      return self.Await();
    };
  }

  const std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("once-" + internal::RandomToken().ToString());
  std::filesystem::path folder = root / "store";
};

}  // namespace once::share

#endif  // ONCE_TESTS_SHARE_FIXTURE_H_
