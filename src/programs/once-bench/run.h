// One run: its threads fill the store, load it, and drain it.

#ifndef ONCE_PROGRAMS_BENCH_RUN_H_
#define ONCE_PROGRAMS_BENCH_RUN_H_

#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "once/token.h"
#include "programs/once-bench/plan.h"
#include "programs/once-bench/target.h"

namespace once::bench {

// A live token, the number of the seat that holds it, and how many tokens that seat held before.
struct Ticket {
  Token token;
  std::uint64_t seat = 0;
  std::uint64_t turn = 0;
};

// A place for one live token, shared by all threads. It is a sequence lock, whose version is odd
// while the ticket is being replaced. The winner of a token must `Vacate` its seat. That succeeds
// only once, which exposes a second winner.
class alignas(32) Seat {
 public:
  [[nodiscard]] std::optional<Ticket> Read() const {
    const std::uint64_t version = version_.load(std::memory_order_acquire);
    const std::array words = {Word(0), Word(1)};
    const std::uint64_t place = Word(2);
    if (version % 2 != 0 || version != version_.load(std::memory_order_relaxed)) {
      return std::nullopt;
    }
    return Ticket{Token(std::bit_cast<Token::Bytes>(words)), place >> 32, place & kTurnMask};
  }

  // Whether the seat still had the ticket of that turn.
  bool Vacate(std::uint64_t turn) {
    std::uint64_t version = version_.load(std::memory_order_relaxed);
    return version % 2 == 0 && (Word(2) & kTurnMask) == turn &&
           version_.compare_exchange_strong(version, version + 1);
  }

  // For the thread that vacated the seat, or the only one that ever writes it.
  void Fill(const Ticket& ticket) {
    const std::uint64_t vacant = version_.load(std::memory_order_relaxed) | 1;
    version_.store(vacant, std::memory_order_relaxed);
    const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(ticket.token.bytes());
    words_[0].store(words[0], std::memory_order_release);
    words_[1].store(words[1], std::memory_order_release);
    words_[2].store(ticket.seat << 32 | (ticket.turn & kTurnMask), std::memory_order_release);
    version_.store(vacant + 1, std::memory_order_release);
  }

 private:
  static constexpr std::uint64_t kTurnMask = 0xffffffff;

  [[nodiscard]] std::uint64_t Word(std::size_t i) const {
    return words_[i].load(std::memory_order_acquire);
  }

  std::atomic<std::uint64_t> version_ = 1;
  std::array<std::atomic<std::uint64_t>, 3> words_{};
};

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

// Throws if the store or the connection fails. Once `signal` is not 0, the load ends early, and is
// checked and cleaned up as usual.
Result Run(const Plan& plan, const std::atomic<int>& signal);

// The CPUs that this process may use.
std::vector<int> AllowedCpus();

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_RUN_H_
