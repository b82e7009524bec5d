// One thread's share of the load.

#ifndef ONCE_PROGRAMS_BENCH_WORKER_H_
#define ONCE_PROGRAMS_BENCH_WORKER_H_

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "programs/once-bench/ledger.h"
#include "programs/once-bench/plan.h"
#include "programs/once-bench/target.h"

namespace once::bench {

class alignas(128) Worker {
 public:
  using Clock = std::chrono::steady_clock;
  // Longer waits are cut into pieces, so that an interruption is soon noticed.
  static constexpr std::chrono::milliseconds kLongestSleep{100};

  // At a fixed rate, `spin` has it wake early and spin until each call is due. That is exact, but
  // only while it has a CPU to itself: otherwise it delays the others, and their replies.
  Worker(const Plan& plan, std::size_t number, std::span<Seat> seats,
         std::unique_ptr<Client> client, bool spin);

  // Issues the first tokens of this worker's share of the seats.
  void Fill();
  // Runs the mix until `stop`. Duplicates go for the tokens of `rival`.
  void Run(const Worker& rival, Clock::time_point start, const std::atomic<bool>& stop);
  // Consumes what is left in its share, all of which must win.
  void Drain();

  // Adds this worker's figures.
  void Report(Result& result) const;

 private:
  void Spend(const Worker& rival);
  void Miss();
  void Claim();
  // Returns false if the run was stopped first.
  [[nodiscard]] bool WaitUntil(Clock::time_point due) const;
  // Makes one call for `count` operations, on schedule, and times it.
  void Call(std::size_t count, auto call);
  void ForOwnSeats(auto visit);

  std::uint64_t RandomWord();
  double RandomShare() { return static_cast<double>(RandomWord() >> 11) * 0x1p-53; }
  const Seat& PickSeat();

  const Plan& plan_;
  std::size_t number_;
  std::span<Seat> seats_;
  std::unique_ptr<Client> client_;
  bool spin_;

  std::uint64_t random_;
  double zipf_range_;
  // Chosen early and prefetched, to keep them out of the timing.
  std::array<const Seat*, 8> picks_{};
  std::size_t pick_count_ = 0;
  std::vector<Ticket> tickets_;
  std::vector<Token> tokens_;
  std::vector<bool> won_;

  Clock::time_point start_;
  const std::atomic<bool>* stop_ = nullptr;
  bool out_of_time_ = false;  // At a fixed rate, the next call would be due after the end.
  std::uint64_t operations_ = 0;
  Result tally_;
  alignas(128) Seat spending_;  // The last ticket that this worker went for.
};

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_WORKER_H_
