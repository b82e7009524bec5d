// The live tokens, shared by all threads, and the proof that each has exactly one winner.

#ifndef ONCE_PROGRAMS_BENCH_LEDGER_H_
#define ONCE_PROGRAMS_BENCH_LEDGER_H_

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

#include "once/token.h"

namespace once::bench {

// A token, and which turn of which seat it was read from.
struct Ticket {
  Token token;
  std::uint64_t seat = 0;
  std::uint64_t turn = 0;
};

// Holds one ticket at a time, as a sequence lock: the version is odd while it is being replaced.
// Whoever wins a token must be the one to `Vacate` its seat, so a second winner fails to.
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

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_LEDGER_H_
