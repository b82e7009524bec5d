#include "remote/stores.h"

#include <atomic>
#include <cstdlib>
#include <iterator>
#include <latch>
#include <sstream>
#include <thread>

#include "base/random.h"
#include "once/share.h"
#include "share/member.h"

namespace once {

void OutlastBrief() { std::this_thread::sleep_for(3 * kBrief); }

std::string Show(const Outcome& outcome) {
  if (outcome.error()) return outcome.status().ToString();
  return outcome.won() ? "won" : "refused";
}

bool InDoubt(const absl::Status& status) {
  return absl::IsUnavailable(status) &&
         std::string(status.message()).ends_with("the write may have happened");
}

bool ComesTrue(const std::function<bool()>& condition) {
  const auto give_up = std::chrono::steady_clock::now() + kPatience / 4;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

int CountWinners(const std::function<bool()>& attempt) {
  constexpr int kThreads = 6;
  std::atomic<int> winners = 0;
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      winners += attempt() ? 1 : 0;
    });
  }
  threads.clear();
  return winners;
}

StoreTest::StoreTest() {
  const std::string unique = internal::RandomToken().ToString();
  // With characters that SCAN would take for a pattern.
  options = {.key_prefix = "test[*]\\" + unique + ":", .timeout = kPatience};
  if (GetParam() == "memory") {
    store = Store::InMemory();
  } else if (GetParam() == "folder") {
    folder_ = std::filesystem::temp_directory_path() / ("once-" + unique);
    store = Store::Open(folder_).value();
  } else if (GetParam() == "holder" || GetParam() == "guest") {
    folder_ = std::filesystem::temp_directory_path() / ("once-" + unique);
    if (GetParam() == "guest") holder_ = Share(folder_).value();
    store = share::Join(folder_, {}, kPatience).value();
  } else if (GetParam() == "once") {
    server_ = Server::Start(Store::InMemory(), {.port = 0, .io_threads = 2}).value();
    url_ = "once://127.0.0.1:" + std::to_string(server_->port());
    options = {.timeout = kPatience};
    store = Connect(url_, options).value();
  } else if (GetParam() == "once+unix") {
    folder_ = std::filesystem::temp_directory_path() / ("once-" + unique);
    const std::string socket = folder_ / "socket";
    server_ = Server::Start(Store::Open(folder_).value(),
                            {.port = std::nullopt, .unix_socket = socket, .io_threads = 2})
                  .value();
    url_ = "once+unix://" + socket;
    options = {.timeout = kPatience};
    store = Connect(url_, options).value();
  } else {
    url_ = GetParam();
    if (url_ == "embedded") {
      server_ = Server::Start(Store::InMemory(), {.port = 0, .io_threads = 2}).value();
      url_ = "redis://127.0.0.1:" + std::to_string(server_->port());
    }
    store = Connect(url_, options).value();
  }
}

StoreTest::~StoreTest() {
  store.reset();
  holder_.reset();
  server_.reset();
  if (!folder_.empty()) std::filesystem::remove_all(folder_);
}

Token StoreTest::Issue(std::string_view owner, std::chrono::milliseconds ttl) {
  return store->tokens().Issue(owner, ttl).value();
}

std::vector<std::string> RemoteStores() {
  const char* const urls = std::getenv("ONCE_TEST_URLS");
  std::istringstream words(urls != nullptr ? urls : "embedded");
  return {std::istream_iterator<std::string>(words), {}};
}

std::vector<std::string> AllStores() {
  std::vector<std::string> stores = RemoteStores();
  if (stores == std::vector<std::string>{"embedded"}) {
    stores.insert(stores.end(), {"memory", "folder", "holder", "guest", "once", "once+unix"});
  }
  return stores;
}

}  // namespace once
