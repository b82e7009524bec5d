// A ticket's text, and the value of an entry of `kTicketSpace`.
//
// Each character of a ticket carries six bits. A first ticket and its successors are a chain:
//
//   first ticket   route 2 | nonce 22 | own secret 16
//   successor      route 2 | nonce 22 | own secret 28 | deadline 8 | seal 12
//
// A chain has one entry, whose key is the purpose and a hash of the route and the nonce. The entry
// holds a hash of the newest ticket. It knows the first ticket by its hash too, and any ticket in
// between by its seal, so its size does not depend on the number of rotations.

#ifndef ONCE_RULES_TICKET_ENTRY_H_
#define ONCE_RULES_TICKET_ENTRY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/scratch.h"
#include "base/types.h"

namespace once::internal {

// Views a text that has the size of a ticket.
class TicketText {
 public:
  static constexpr std::size_t kRouteSize = 2;
  static constexpr std::size_t kChainSize = 24;
  static constexpr std::size_t kFirstSize = 40;
  static constexpr std::size_t kSuccessorSize = 72;

  static std::optional<TicketText> Parse(std::string_view text) {
    if (text.size() != kFirstSize && text.size() != kSuccessorSize) return std::nullopt;
    return TicketText(text);
  }
  explicit TicketText(std::string_view text) : text_(text) {}

  // Turns each byte into the character for its low six bits.
  static void Spell(std::span<char> bytes);
  // Writes a number, six bits to a character.
  static void SpellNumber(std::uint64_t number, std::span<char> out);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::string_view chain() const { return text_.substr(0, kChainSize); }
  [[nodiscard]] std::string_view nonce() const { return chain().substr(kRouteSize); }
  [[nodiscard]] std::uint16_t route() const;

  // The same arguments give the same successor, which is why it need not be stored.
  [[nodiscard]] std::string Successor(std::string_view salt, Millis deadline,
                                      std::string_view seal_key) const;
  // The ticket's deadline, if it is a successor that was sealed with this key.
  [[nodiscard]] std::optional<Millis> SealedDeadline(std::string_view seal_key) const;

 private:
  std::string_view text_;
};

// On disk an entry is its state, with 0x80 added if it has a chain; `bond`; the subject's size in
// two bytes; the chain, if any; the subject; and the payload. Numbers are little-endian.
struct TicketEntry {
  // Of the newest ticket. A live ticket is void all the same if its generation has gone.
  enum class State : std::uint8_t { kLive = 1, kSpent, kVoided };

  // What the first rotation adds.
  struct Chain {
    std::array<char, 24> newest_hash{};
    Millis newest_deadline = 0;
    std::uint64_t first_hash = 0;
    Millis first_deadline = 0;
    Millis grace_end = 0;         // The grace lasts while the time is before this.
    std::array<char, 16> salt{};  // Of the latest rotation. Zeros if it has no grace.
    std::array<char, 16> seal_key{};
  };
  static_assert(sizeof(Chain) == 88);

  // Empty if the format is unknown. The result views `value`.
  static std::optional<TicketEntry> Decode(std::string_view value);
  // The result views `scratch`.
  std::string_view Encode(Scratch& scratch) const;

  State state = State::kLive;
  // Eight bytes of the newest ticket's hash. While the ticket is live they are XORed with its
  // generation, so that one word checks both.
  std::uint64_t bond = 0;
  std::optional<Chain> chain{};
  std::string_view subject{};
  std::string_view payload{};
};

}  // namespace once::internal

#endif  // ONCE_RULES_TICKET_ENTRY_H_
