// The tickets that both programs issue and redeem.

#ifndef ONCE_BENCH_TICKETS_WORKLOAD_H_
#define ONCE_BENCH_TICKETS_WORKLOAD_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "base/secrets.h"
#include "rules/ticket_entry.h"

namespace once::bench {

inline constexpr std::string_view kPurpose = "reset";

struct Workload {
  std::size_t tickets;
  std::size_t per_subject;
  std::size_t payload_bytes;

  // Twelve bytes. A subject's tickets are far apart in the order of issue.
  [[nodiscard]] std::string Subject(std::size_t ticket) const {
    return "user" + std::to_string(10'000'000 + ticket % (tickets / per_subject));
  }
  // A permutation, so that tickets are not redeemed in the order of their memory.
  [[nodiscard]] std::size_t Shuffled(std::size_t i) const { return i * 2'147'483'647 % tickets; }
};

// A peer's ticket, made as the store makes its own.
inline std::string DrawTicket() {
  std::string text(internal::TicketText::kFirstSize, '\0');
  internal::DrawSecret(text);
  internal::TicketText::Spell(text);
  return text;
}

}  // namespace once::bench

#endif  // ONCE_BENCH_TICKETS_WORKLOAD_H_
