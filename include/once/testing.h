// For the tests of an application that uses a store. Link `once::testing`.
//
//   once::testing::TestStore test;
//   const std::string token = test.store().tokens().Issue("ann", 5min)->ToString();
//   test.Advance(6min);
//   EXPECT_EQ(test.store().tokens().Consume(token, "ann"), once::testing::kRefused);
//
// It needs no test framework, and works with any that prints through `operator<<`.

#ifndef ONCE_TESTING_H_
#define ONCE_TESTING_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <ostream>

#include "absl/status/status.h"
#include "once/store.h"

namespace once::testing {

// A durable store on a disk in memory, with a clock that moves only when the test moves it. It runs
// the same rules, journal and recovery as `Store::Open`. Every call is safe from any thread, and
// from inside a request's work.
//
// A `Callback` runs before its call returns, unless it has to wait. `Options::on_event` is called
// by the next `Advance`, `Fail`, `Fill` or `Heal` after a change.
//
// A blocking `wait` for a lock or a duplicate, on the thread that made this object, takes no real
// time: it moves the clock instead. Any other wait leaves the clock alone. It ends when the holder
// finishes, or when its time has passed, by `Advance` or in reality.
class TestStore {
 public:
  explicit TestStore(const Options& options = {});
  ~TestStore();
  TestStore(const TestStore&) = delete;
  TestStore& operator=(const TestStore&) = delete;

  // The store, to give to the code under test. It may outlive this object.
  [[nodiscard]] Store store() const;

  // The store's wall clock. It starts at the same moment in every run.
  [[nodiscard]] std::chrono::system_clock::time_point now() const;

  // Lets time pass. An entry lives through the millisecond of its deadline, so advance past that.
  // Throws `std::invalid_argument` if `span` is negative, or takes the clock past the year 2200.
  void Advance(std::chrono::milliseconds span);

  // Until `Heal`, every call that reaches the store is an error with this cause, and changes
  // nothing. Throws `std::invalid_argument` if `cause` is OK.
  void Fail(absl::Status cause = absl::UnavailableError("the test has failed the store"));

  // Until `Heal`, memory is full; see `Options::max_memory_bytes`. It takes no real memory.
  void Fill();

  // Ends `Fail` and `Fill`.
  void Heal();

  // Kills the process, as far as the store can tell. All that it has answered is on the disk. Every
  // later call through its handles, guards and leases is an error, for good.
  void Crash();

  // Starts the next process, after a `Crash` if there has been none. It recovers a store from the
  // disk, which is neither failing nor full. Give the new `store()` to a new instance of the code
  // under test, as a restart would. Throws `std::runtime_error` if the store does not open.
  void Reopen();

 private:
  class Impl;

  std::unique_ptr<Impl> impl_;
};

// Compare an `Outcome` of any kind with one of these, so that a failed check shows what it was.
enum class Verdict : std::uint8_t { kWon, kRefused, kError };
using enum Verdict;

bool operator==(const Outcome& outcome, Verdict verdict);
std::ostream& operator<<(std::ostream& out, Verdict verdict);

}  // namespace once::testing

namespace once {

// None of these prints a token, a ticket or a code. Include this header in every file of a test
// program that prints these types, or the linker may keep the framework's dump of their bytes.
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);
std::ostream& operator<<(std::ostream& out, Answer::Kind kind);
std::ostream& operator<<(std::ostream& out, const Answer& answer);
std::ostream& operator<<(std::ostream& out, const Admission& admission);
std::ostream& operator<<(std::ostream& out, RequestInfo::State state);
std::ostream& operator<<(std::ostream& out, const RequestInfo& request);
std::ostream& operator<<(std::ostream& out, const Record& record);
std::ostream& operator<<(std::ostream& out, const TicketInfo& ticket);
std::ostream& operator<<(std::ostream& out, const Redemption& redemption);
std::ostream& operator<<(std::ostream& out, const TicketPeek& peek);
std::ostream& operator<<(std::ostream& out, const IssuedCode& code);
std::ostream& operator<<(std::ostream& out, const Verification& verification);
std::ostream& operator<<(std::ostream& out, StoreEvent::Kind kind);
std::ostream& operator<<(std::ostream& out, const StoreEvent& event);

}  // namespace once

#endif  // ONCE_TESTING_H_
