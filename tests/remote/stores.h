// Runs one test against every kind of store.

#ifndef ONCE_TESTS_REMOTE_STORES_H_
#define ONCE_TESTS_REMOTE_STORES_H_

#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "once/remote.h"
#include "once/server.h"
#include "once/store.h"

namespace once {

// Long enough for a heavily loaded machine. No passing test waits this long.
inline constexpr std::chrono::seconds kPatience(60);
// A TTL or a lease for a test to outlast.
inline constexpr std::chrono::milliseconds kBrief(20);
void OutlastBrief();

// "won", "refused", or the error.
std::string Show(const Outcome& outcome);

// Whether it is the error of a write that may have happened.
bool InDoubt(const absl::Status& status);

// Asks again and again, and gives up after a long time.
bool ComesTrue(const std::function<bool()>& condition);

// Calls `attempt` on several threads at once, and returns how many got true.
int CountWinners(const std::function<bool()>& attempt);

// Calls `start` with a callback, and returns what that is given.
template <typename Result>
Result Eventual(const std::function<void(Callback<Result>)>& start) {
  std::promise<Result> promise;
  std::future<Result> future = promise.get_future();
  start([promise = std::move(promise)](Result result) mutable {
    promise.set_value(std::move(result));
  });
  return future.get();
}

// The parameter is "memory", "folder", the "holder" or a "guest" of a shared folder, a URL, or a
// server in this process: "embedded" is reached by redis://, and "once" and "once+unix" by those
// schemes. The URLs are the words of the environment variable ONCE_TEST_URLS, which replace all the
// others.
class StoreTest : public testing::TestWithParam<std::string> {
 protected:
  StoreTest();
  ~StoreTest() override;

  Token Issue(std::string_view owner = "ann",
              std::chrono::milliseconds ttl = std::chrono::hours(1));
  // Empty for a local store.
  [[nodiscard]] const std::string& url() const { return url_; }

  RemoteOptions options;  // With a prefix of this test's own.
  std::optional<Store> store;

 private:
  std::filesystem::path folder_;
  std::optional<Store> holder_;
  std::optional<Server> server_;
  std::string url_;
};

std::vector<std::string> AllStores();
std::vector<std::string> RemoteStores();

}  // namespace once

#endif  // ONCE_TESTS_REMOTE_STORES_H_
