// A store on an injected clock, and short ways to make requests of it.

#ifndef ONCE_TESTS_REQUESTS_FIXTURE_H_
#define ONCE_TESTS_REQUESTS_FIXTURE_H_

#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <string>
#include <utility>

#include "once/store.h"
#include "support/fake_time.h"

namespace once {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Kind = Answer::Kind;

// A callback, and the future of what it is given.
template <typename Result>
Callback<Result> Into(std::future<Result>& future) {
  std::promise<Result> promise;
  future = promise.get_future();
  return [promise = std::move(promise)](Result result) mutable {
    promise.set_value(std::move(result));
  };
}

class StoreFixture : public ::testing::Test {
 protected:
  static Request Pay(std::string_view key = "k") {
    return {.scope = "alice", .key = key, .fingerprint = "10 EUR"};
  }

  void Reopen(const Options& options) { store = internal::StoreOn(time, options); }

  Answer Charge(const Request& request, std::string response = "paid") {
    return store.requests().Run(request, [&] {
      ++charges;
      return Report::Done(response);
    });
  }
  RequestGuard Start(const Request& request) {
    return store.requests().Begin(request).guard.value();
  }
  RequestInfo Inspect(std::string_view key = "k") {
    return store.requests().Inspect("alice", key).value().value();
  }

  internal::FakeTime time;
  Store store = internal::StoreOn(time);
  int charges = 0;
};

}  // namespace once

#endif  // ONCE_TESTS_REQUESTS_FIXTURE_H_
