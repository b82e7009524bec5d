// Tickets, linked in. It exits with 1 if a target is missed.
//
//   tickets-bench maps      issue and redeem, against Boost's concurrent maps
//   tickets-bench revoke    revoking a subject among 1,000 tickets and among 10M
//   tickets-bench others    rotations and codes, which have no peer

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/concurrent_flat_map.hpp>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../common/measure.h"
#include "base/uuid.h"
#include "once/store.h"
#include "workload.h"

namespace once::bench {
namespace {

using internal::Bits;
using internal::Load;
using internal::Sha256;

// The same three hashes for each call, with purposes, deadlines, reuse and generations. Unlike the
// store, it never frees what has expired, has no memory limit, and is not atomic across its maps.
class Maps {
 public:
  std::string Issue(std::string_view subject, std::string_view payload) {
    std::string text = DrawTicket();
    const auto deadline = Stopwatch::now() + kTtl;
    std::uint64_t generation = 0;
    const auto join = [&](auto& entry) { generation = entry.second.Join(deadline); };
    const Bits owner = KeyOf(subject);
    if (subjects_.visit(owner, join) == 0) {
      Subject fresh;
      generation = fresh.Join(deadline);
      subjects_.try_emplace_or_visit(owner, std::move(fresh), join);
    }
    tickets_.try_emplace(KeyOf(ChainOf(text)),
                         Ticket{KeyOf(text).lo, generation, deadline, false, std::string(kPurpose),
                                std::string(subject), std::string(payload)});
    return text;
  }

  std::optional<TicketInfo> Redeem(std::string_view text) {
    std::optional<TicketInfo> info;
    const std::uint64_t hash = KeyOf(text).lo;
    tickets_.visit(KeyOf(ChainOf(text)), [&](auto& entry) {
      Ticket& ticket = entry.second;
      if (ticket.hash != hash || ticket.purpose != kPurpose || ticket.spent ||
          ticket.deadline < Stopwatch::now()) {
        return;
      }
      subjects_.cvisit(KeyOf(ticket.subject), [&](const auto& owner) {
        ticket.spent = owner.second.Generation() == ticket.generation;
      });
      if (ticket.spent) info = {ticket.subject, std::move(ticket.payload)};
    });
    return info;
  }

 private:
  struct Ticket {
    std::uint64_t hash;
    std::uint64_t generation;
    Stopwatch::time_point deadline;
    bool spent;
    std::string purpose;
    std::string subject;
    std::string payload;
  };
  struct Subject {
    [[nodiscard]] std::optional<std::uint64_t> Generation() const {
      for (const auto& [purpose, generation] : purposes) {
        if (purpose == kPurpose) return generation;
      }
      return std::nullopt;
    }
    std::uint64_t Join(Stopwatch::time_point until) {
      deadline = std::max(deadline, until);
      if (const auto generation = Generation()) return *generation;
      std::array<char, sizeof(std::uint64_t)> fresh;
      internal::DrawSecret(fresh);
      return purposes.emplace_back(kPurpose, Load<std::uint64_t>(fresh.data())).second;
    }

    Stopwatch::time_point deadline;
    boost::container::small_vector<std::pair<std::string, std::uint64_t>, 1> purposes;
  };
  struct Hash {
    std::size_t operator()(const Bits& key) const { return key.lo; }
  };

  static Bits KeyOf(std::string_view text) { return Load<Bits>(Sha256(text).data()); }
  static std::string_view ChainOf(std::string_view text) {
    return internal::TicketText(text).chain();
  }

  boost::concurrent_flat_map<Bits, Ticket, Hash> tickets_;
  boost::concurrent_flat_map<Bits, Subject, Hash> subjects_;
};

struct Once {
  std::string Issue(std::string_view subject, std::string_view payload) {
    return store.tickets().Issue(kPurpose, subject, kTtl, {.payload = payload}).value();
  }
  std::optional<TicketInfo> Redeem(std::string_view text) {
    Redemption result = store.tickets().Redeem(kPurpose, text);
    return result.won() ? std::optional(std::move(result).value()) : std::nullopt;
  }

  Store store = Store::InMemory();
};

// Millions of calls a second, in each round.
struct Rates {
  std::vector<double> issue;
  std::vector<double> redeem;
  std::vector<double> both;
};

template <typename Side>
void Round(const Workload& load, std::size_t threads, Rates& rates) {
  Side side;
  const std::string payload(load.payload_bytes, 'p');
  constexpr std::size_t kSize = internal::TicketText::kFirstSize;
  std::string texts(load.tickets * kSize, '\0');  // In the order of redemption.
  const auto timed = [&](auto call) {
    return TimeOnThreads(threads, [&](std::size_t thread) {
      for (std::size_t i = thread; i < load.tickets; i += threads) call(i);
    });
  };
  const double issuing = timed([&](std::size_t i) {
    side.Issue(load.Subject(i), payload).copy(&texts[load.Shuffled(i) * kSize], kSize);
  });
  const double redeeming = timed([&](std::size_t i) {
    const std::optional<TicketInfo> info = side.Redeem({&texts[i * kSize], kSize});
    Expect(info && info->payload.size() == payload.size(), "each ticket wins");
  });
  Expect(!side.Redeem({texts.data(), kSize}), "a ticket wins once");
  const double millions = static_cast<double>(load.tickets) / 1e6;
  rates.issue.push_back(millions / issuing);
  rates.redeem.push_back(millions / redeeming);
  rates.both.push_back(2 * millions / (issuing + redeeming));
}

bool AgainstMaps() {
  bool met = true;
  std::puts("tickets  each subject  payload  threads | M/s, once and Boost: issue, redeem | both");
  for (const auto& [load, threads] : {std::pair<Workload, std::size_t>{{1'000'000, 1, 16}, 1},
                                      {{1'000'000, 1, 16}, 2},
                                      {{1'000'000, 10, 200}, 1},
                                      {{20'000, 1, 0}, 1}}) {
    Rates ours;
    Rates theirs;
    for (int round = 0; round < (load.tickets < 100'000 ? 15 : 3); ++round) {
      Round<Once>(load, threads, ours);
      Round<Maps>(load, threads, theirs);
    }
    const double ratio = Quantile(ours.both, 0.5) / Quantile(theirs.both, 0.5);
    std::printf("%7zu %13zu %8zu %8zu | %.2f %.2f, %.2f %.2f | %.2fx\n", load.tickets,
                load.per_subject, load.payload_bytes, threads, Quantile(ours.issue, 0.5),
                Quantile(theirs.issue, 0.5), Quantile(ours.redeem, 0.5),
                Quantile(theirs.redeem, 0.5), ratio);
    met &= ratio >= 1;
  }
  return met;
}

// Each subject starts with ten tickets, and gets a new one after each revocation.
bool Revoking() {
  const std::vector<Workload> loads = {{1'000, 10, 0}, {10'000'000, 10, 0}};
  std::vector<Once> sides(loads.size());
  for (std::size_t which = 0; which < loads.size(); ++which) {
    for (std::size_t i = 0; i < loads[which].tickets; ++i) {
      sides[which].Issue(loads[which].Subject(i), "");
    }
  }
  // Every subject of the small store, and as many of the large one. No cache holds the latter.
  constexpr std::size_t kSubjects = 100;
  std::vector<std::vector<double>> nanoseconds(loads.size());
  for (std::size_t round = 0; round < 9; ++round) {
    for (std::size_t which = 0; which < loads.size(); ++which) {
      const auto subject = [&](std::size_t i) {
        return loads[which].Subject(round * kSubjects + i);
      };
      const double seconds = TimeOnThreads(1, [&](std::size_t) {
        for (std::size_t i = 0; i < kSubjects; ++i) {
          Expect(sides[which].store.tickets().RevokeAll(subject(i)).ok(), "revoking");
        }
      });
      nanoseconds[which].push_back(seconds * 1e9 / kSubjects);
      for (std::size_t i = 0; i < kSubjects; ++i) sides[which].Issue(subject(i), "");
    }
  }
  const double small = Quantile(nanoseconds[0], 0.5);
  const double large = Quantile(nanoseconds[1], 0.5);
  std::printf("revoke: %.0f ns among 1,000 tickets, %.0f ns among 10M; %.2fx (target 1x)\n", small,
              large, small / large);
  return large <= small;
}

bool Others() {
  constexpr Workload kLoad = {100'000, 1, 0};
  Once side;
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < kLoad.tickets; ++i) texts.push_back(side.Issue(kLoad.Subject(i), ""));
  const auto report = [&](const char* name, auto call) {
    const double seconds = TimeOnThreads(1, [&](std::size_t) {
      for (std::size_t i = 0; i < texts.size(); ++i) call(i);
    });
    std::printf("%s: %.2f M/s\n", name, static_cast<double>(texts.size()) / seconds / 1e6);
  };
  report("rotate", [&](std::size_t i) {
    texts[i] = side.store.tickets().Rotate(kPurpose, texts[i], kTtl).value().successor;
  });
  const Codes& codes = side.store.codes();
  report("issue a code",
         [&](std::size_t i) { texts[i] = codes.Issue(kPurpose, kLoad.Subject(i)).value(); });
  report("verify a code", [&](std::size_t i) {
    Expect(codes.Verify(kPurpose, kLoad.Subject(i), texts[i]).won(), "each code wins");
  });
  return true;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  const std::string_view part = argc == 2 ? argv[1] : "";
  if (part == "maps") return once::bench::AgainstMaps() ? 0 : 1;
  if (part == "revoke") return once::bench::Revoking() ? 0 : 1;
  if (part == "others") return once::bench::Others() ? 0 : 1;
  std::fputs("usage: tickets-bench maps|revoke|others\n", stderr);
  return 2;
}
