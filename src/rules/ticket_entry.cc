#include "rules/ticket_entry.h"

#include <cstring>

#include "base/secrets.h"
#include "once/tickets.h"

namespace once::internal {
namespace {

// That of base64url, RFC 4648.
constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// Where the parts of a successor start.
constexpr std::size_t kDeadlineAt = 52;
constexpr std::size_t kSealAt = 60;
static_assert(TicketText::kSuccessorSize == Tickets::kMaxTicketBytes);

constexpr std::size_t kHeaderBytes = 11;
constexpr unsigned kHasChain = 0x80;

constexpr std::array<std::uint8_t, 256> kNumbers = [] {
  std::array<std::uint8_t, 256> numbers{};
  for (std::uint8_t i = 0; i < 64; ++i) numbers[static_cast<unsigned char>(kAlphabet[i])] = i;
  return numbers;
}();

// A character outside the alphabet gives some number. No hash or seal will match its ticket.
std::uint64_t ReadNumber(std::string_view text) {
  std::uint64_t number = 0;
  for (const unsigned char c : text) number = number << 6 | kNumbers[c];
  return number;
}

// An HMAC as 32 characters of a ticket.
Digest SpelledHmac(std::string_view key, std::string_view message) {
  Digest mac = HmacSha256(key, message);
  TicketText::Spell(mac);
  return mac;
}

template <typename T>
char* Store(char* out, const T& value) {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

}  // namespace

void TicketText::Spell(std::span<char> bytes) {
  for (char& byte : bytes) byte = kAlphabet[byte & 63];
}

void TicketText::SpellNumber(std::uint64_t number, std::span<char> out) {
  for (std::size_t i = out.size(); i-- > 0; number >>= 6) out[i] = kAlphabet[number & 63];
}

std::uint16_t TicketText::route() const {
  return static_cast<std::uint16_t>(ReadNumber(text_.substr(0, kRouteSize)));
}

std::string TicketText::Successor(std::string_view salt, Millis deadline,
                                  std::string_view seal_key) const {
  std::string successor;
  successor.reserve(kSuccessorSize);
  successor.append(chain()).append(SpelledHmac(text_, salt).data(), kDeadlineAt - kChainSize);
  successor.resize(kSealAt);
  SpellNumber(static_cast<std::uint64_t>(deadline), std::span(successor).subspan(kDeadlineAt));
  const Digest seal = SpelledHmac(seal_key, successor);
  successor.append(seal.data(), kSuccessorSize - kSealAt);
  return successor;
}

std::optional<Millis> TicketText::SealedDeadline(std::string_view seal_key) const {
  if (text_.size() != kSuccessorSize) return std::nullopt;
  const Digest seal = SpelledHmac(seal_key, text_.substr(0, kSealAt));
  if (!SameSecret(text_.substr(kSealAt), View(seal).substr(0, kSuccessorSize - kSealAt))) {
    return std::nullopt;
  }
  return static_cast<Millis>(ReadNumber(text_.substr(kDeadlineAt, kSealAt - kDeadlineAt)));
}

std::optional<TicketEntry> TicketEntry::Decode(std::string_view value) {
  std::optional<TicketEntry> entry;
  if (value.size() < kHeaderBytes) return entry;
  const unsigned first = Load<std::uint8_t>(value.data());
  const auto state = static_cast<State>(first & ~kHasChain);
  const std::size_t subject_at = kHeaderBytes + ((first & kHasChain) != 0 ? sizeof(Chain) : 0);
  const std::size_t subject_size = Load<std::uint16_t>(&value[9]);
  if (state < State::kLive || state > State::kVoided || subject_size == 0 ||
      subject_at + subject_size > value.size()) {
    return entry;
  }
  entry.emplace();
  entry->state = state;
  entry->bond = Load<std::uint64_t>(&value[1]);
  if (subject_at != kHeaderBytes) entry->chain = Load<Chain>(&value[kHeaderBytes]);
  entry->subject = value.substr(subject_at, subject_size);
  entry->payload = value.substr(subject_at + subject_size);
  return entry;
}

std::string_view TicketEntry::Encode(Scratch& scratch) const {
  char* const begin =
      scratch.Reserve(kHeaderBytes + sizeof(Chain) + subject.size() + payload.size());
  const unsigned first = static_cast<unsigned>(state) | (chain ? kHasChain : 0);
  char* end = Store(begin, static_cast<std::uint8_t>(first));
  end = Store(Store(end, bond), static_cast<std::uint16_t>(subject.size()));
  if (chain) end = Store(end, *chain);
  return {begin, CopyTo(CopyTo(end, subject), payload)};
}

}  // namespace once::internal
