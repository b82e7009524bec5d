// Requests from Asio coroutines. Three duplicates share one thread: one charges, and the others
// wait for its response without holding the thread up.

#include <chrono>
#include <exception>
#include <iostream>
#include <string>
#include <utility>

// Asio 1.22 uses std::exchange without including <utility>.
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

#include "once/store.h"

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
  asio::steady_timer bank(co_await asio::this_coro::executor, std::chrono::milliseconds(20));
  co_await bank.async_wait(asio::use_awaitable);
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

}  // namespace

int main() {
  asio::io_context loop;
  const once::Store store = once::Store::InMemory();
  int receipts = 0;
  for (int duplicate = 0; duplicate < 3; ++duplicate) {
    asio::co_spawn(loop, Pay(store, "alice", "key-1"),
                   [&](const std::exception_ptr&, const std::string& response) {
                     std::cout << response << "\n";
                     if (response == "receipt 1") ++receipts;
                   });
  }
  loop.run();
  return charges == 1 && receipts == 3 ? 0 : 1;
}
