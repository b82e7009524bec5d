// Requests from Asio coroutines. Three duplicates share one thread: one charges, and the others
// wait for its response without holding the thread up.

#include <gtest/gtest.h>

#include <chrono>
#include <exception>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

// Asio 1.22 uses std::exchange without including <utility>.
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/use_awaitable.hpp>

#include "once/store.h"
#include "once/testing.h"

namespace {

// Awaits any operation's callback form. The callback may run on a thread of the store, so it only
// posts the result back to the coroutine's own executor.
template <typename Result>
asio::awaitable<Result> Await(auto start) {
  const auto initiate = [](auto resume, auto operation) {
    auto loop = asio::prefer(asio::get_associated_executor(resume),
                             asio::execution::outstanding_work.tracked);
    operation([loop, resume = std::move(resume)](Result result) mutable {
      asio::post(loop, [resume = std::move(resume), result = std::move(result)]() mutable {
        resume(std::move(result));
      });
    });
  };
  return asio::async_initiate<decltype(asio::use_awaitable), void(Result)>(
      initiate, asio::use_awaitable, std::move(start));
}

int charges = 0;

asio::awaitable<std::string> Charge() {
  // Other coroutines run while the bank answers.
  co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  co_return "receipt " + std::to_string(++charges);
}

asio::awaitable<std::string> Pay(once::Store store, std::string user, std::string key) {
  const once::Request request{
      .scope = user, .key = key, .fingerprint = "10 EUR", .wait = std::chrono::seconds(20)};
  once::Admission admission = co_await Await<once::Admission>(
      [&](auto done) { store.requests().Begin(request, std::move(done)); });
  if (!admission.guard) co_return admission.answer.response.value_or("no response yet");

  // If this throws or is cancelled, the guard is destroyed and the request becomes unknown.
  const std::string receipt = co_await Charge();
  const once::Outcome stored = co_await Await<once::Outcome>(
      [&](auto done) { admission.guard->Complete(receipt, std::move(done)); });
  if (!stored.won()) std::cerr << "charged, but not recorded: " << stored.status() << "\n";
  co_return receipt;
}

class Coroutines : public testing::Test {
 protected:
  Coroutines() { charges = 0; }

  // Runs the duplicates on one thread, and returns their responses.
  std::vector<std::string> PayAtOnce(int duplicates) {
    asio::io_context loop;
    std::vector<std::string> responses;
    const auto collect = [&](const std::exception_ptr&, const std::string& response) {
      responses.push_back(response);
    };
    for (int i = 0; i < duplicates; ++i) {
      asio::co_spawn(loop, Pay(test.store(), "alice", "key-1"), collect);
    }
    loop.run();
    return responses;
  }

  once::testing::TestStore test;
};

TEST_F(Coroutines, ThreeDuplicatesShareOneCharge) {
  EXPECT_EQ(PayAtOnce(3), std::vector<std::string>(3, "receipt 1"));
  EXPECT_EQ(charges, 1);
}

TEST_F(Coroutines, NothingIsChargedWhileTheStoreFails) {
  test.Fail();
  EXPECT_EQ(PayAtOnce(1).at(0), "no response yet");
  EXPECT_EQ(charges, 0);
  test.Heal();
  EXPECT_EQ(PayAtOnce(1).at(0), "receipt 1");
}

}  // namespace
