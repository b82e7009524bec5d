// Reads its input as calls on tickets, three bytes each, and holds the store to a plain model that
// remembers every ticket.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fuzz/require.h"
#include "support/credentials.h"
#include "support/fake_time.h"

namespace once {
namespace {

using std::chrono::seconds;

class Run {
 public:
  void Step(std::uint8_t verb, std::uint8_t which, std::uint8_t number) {
    const std::string purpose = which % 2 == 0 ? "a" : "b";
    const std::string subject = which / 2 % 2 == 0 ? "ann" : "bob";
    const seconds ttl(1 + number % 32);
    if (known_.empty()) verb = 0;
    // Recent tickets are the likeliest to be live.
    const std::size_t index = known_.empty() ? 0 : known_.size() - 1 - which % 6 % known_.size();
    switch (verb % 16) {
      case 0:
      case 1:
        return Issue(purpose, subject, ttl, number >= 192);
      case 2:
        return Revoke(subject, number % 2 == 0 ? std::optional(purpose) : std::nullopt);
      case 3:
      case 4:
        now_ += seconds(number % 8);
        time_.Advance(seconds(number % 8));
        return internal::EngineOf(store_).Tidy();
      case 5:
        return Forge(known_[index], verb / 16 * 5 + number % 5, number);
      case 6:
        return Spend(index, std::nullopt, {});
      default:
        return Spend(index, ttl, seconds(number / 32));
    }
  }

  void CheckPeeks() const {
    for (const Ticket& ticket : std::span(known_).last(std::min<std::size_t>(known_.size(), 8))) {
      Require(store_.tickets().Peek(ticket.purpose, ticket.text).valid() == Live(ticket),
              "a peek shows whether a ticket is live");
    }
  }

 private:
  struct Ticket {
    std::string text;
    std::string purpose;
    std::string subject;
    seconds deadline;
    std::size_t chain;
    bool spent = false;
    bool voided = false;
    std::size_t successor = 0;  // Zero unless it was rotated.
    seconds grace_end{0};
  };

  [[nodiscard]] bool Live(const Ticket& ticket) const {
    return !ticket.spent && !ticket.voided && now_ <= ticket.deadline;
  }
  void Void(const std::string& subject, const std::optional<std::string>& purpose) {
    for (Ticket& ticket : known_) {
      ticket.voided |= ticket.subject == subject && (!purpose || ticket.purpose == purpose);
    }
  }

  void Issue(const std::string& purpose, const std::string& subject, seconds ttl, bool replace) {
    if (replace) Void(subject, purpose);
    known_.push_back({store_.tickets().Issue(purpose, subject, ttl, {"x", replace}).value(),
                      purpose, subject, now_ + ttl, known_.size()});
  }

  void Revoke(const std::string& subject, const std::optional<std::string>& purpose) {
    const Tickets& tickets = store_.tickets();
    Require((purpose ? tickets.Revoke(*purpose, subject) : tickets.RevokeAll(subject)).ok(),
            "a revocation works");
    Void(subject, purpose);
  }

  void Forge(const Ticket& ticket, std::size_t at, std::uint8_t byte) const {
    std::string text = ticket.text;
    text[at % text.size()] = static_cast<char>(byte);
    Require(
        text == ticket.text || Words(store_.tickets().Redeem(ticket.purpose, text)) == "invalid",
        "an altered ticket is invalid");
  }

  // Rotates if there is a TTL, and otherwise redeems.
  void Spend(std::size_t index, std::optional<seconds> ttl, seconds grace) {
    const Ticket ticket = known_[index];
    const Redemption result =
        ttl ? store_.tickets().Rotate(ticket.purpose, ticket.text, *ttl, grace)
            : store_.tickets().Redeem(ticket.purpose, ticket.text);
    if (Live(ticket)) {
      Require(result.won() && result.value().subject == ticket.subject, "a live ticket wins");
      known_[index].spent = true;
      if (!ttl) return;
      known_[index].successor = known_.size();
      known_[index].grace_end = now_ + grace;
      known_.push_back(
          {result.value().successor, ticket.purpose, ticket.subject, now_ + *ttl, ticket.chain});
    } else if (!ticket.spent || now_ > ticket.deadline) {
      Require(Words(result) == "invalid", "a void or expired ticket is invalid");
    } else if (ttl && now_ < ticket.grace_end && Live(known_[ticket.successor])) {
      Require(result.won() && result.value().successor == known_[ticket.successor].text,
              "the grace repeats the successor");
    } else {
      Require(result.reused_subject() == ticket.subject, "a spent ticket is reused");
      for (Ticket& other : known_) other.voided |= other.chain == ticket.chain;
    }
  }

  internal::FakeTime time_;
  Store store_ = internal::StoreOn(time_, {.max_memory_bytes = 64 << 20, .shards = 4});
  seconds now_{0};
  std::vector<Ticket> known_;
};

}  // namespace
}  // namespace once

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  once::Run run;
  for (; size >= 3; data += 3, size -= 3) {
    run.Step(data[0], data[1], data[2]);
    run.CheckPeeks();
  }
  return 0;
}
