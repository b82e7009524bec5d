// Drives sessions with no sockets and an injected clock, and gives back the exact bytes.

#ifndef ONCE_TESTS_RESP_HARNESS_H_
#define ONCE_TESTS_RESP_HARNESS_H_

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "once/store.h"
#include "resp/session.h"
#include "support/fake_time.h"

namespace once::resp {

using WordList = std::initializer_list<std::string_view>;

// Replies, and commands, as they are on the wire.
inline const std::string kOk = "+OK\r\n";
inline const std::string kNil = "$-1\r\n";
std::string Integer(int64_t number);
std::string Bulk(std::string_view bytes);
std::string Error(std::string_view text);
std::string Array(WordList words);

// The bulk strings in a reply, which have no line breaks.
std::vector<std::string> Bulks(std::string_view reply);

class RespTest;

// Has a worker of its own, so each may be used on another thread.
class Connection {
 public:
  explicit Connection(RespTest& test);

  // Feeds the session until it has no work, as a server would, and returns all that it wrote.
  std::string Send(std::string_view bytes, size_t budget = SIZE_MAX);
  std::string Run(std::string_view line) { return Send(std::string(line) + "\r\n"); }
  std::string Run(WordList words) { return Send(Array(words)); }
  // The messages that wait.
  std::string Read() { return Send({}); }

  Session& session() { return session_; }
  int wakes() const { return wakes_; }

 private:
  std::atomic<int> wakes_ = 0;
  Worker worker_;
  Session session_;
};

class RespTest : public testing::Test {
 public:
  Service& service() { return *service_; }

 protected:
  RespTest() { Start(); }

  // Starts again with an empty store. Other connections must be gone.
  void Start(Settings settings = {}, const Options& options = {},
             std::unique_ptr<internal::Log> log = nullptr);
  // Moves the clocks on, and reclaims what has expired.
  void Advance(std::chrono::milliseconds time);

  Store& store() { return *store_; }
  Connection& connection() { return *connection_; }
  std::string Run(std::string_view line) { return connection_->Run(line); }
  std::string Run(WordList words) { return connection_->Run(words); }

 private:
  internal::FakeTime time_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace once::resp

#endif  // ONCE_TESTS_RESP_HARNESS_H_
