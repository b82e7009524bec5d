#include "remote/layout.h"

#include <algorithm>
#include <array>
#include <optional>

#include "rules/request_name.h"

namespace once::remote {
namespace {

constexpr std::size_t kTagBytes = 5;               // As in "{3f2}".
constexpr std::size_t kHeadBytes = kTagBytes + 2;  // As in "{3f2}t:".

unsigned TagOf(const Token& token) { return token.bytes()[0] << 4 | token.bytes()[1] >> 4; }

char KindOf(internal::Space space) {
  if (space == internal::kRequestSpace) return 'q';
  if (space == internal::kRecordSpace) return 'r';
  if (space == internal::kTicketSpace) return 'T';
  if (space == internal::kSubjectSpace) return 'S';
  if (space == internal::kCodeSpace) return 'C';
  return space == internal::kLockSpace ? 'l' : 'k';
}

// CRC-16/XMODEM, as the cluster specification prescribes.
constexpr std::array<std::uint16_t, 256> kCrcTable = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
    table[byte] = static_cast<std::uint16_t>(crc);
  }
  return table;
}();

}  // namespace

ClusterSlot SlotOf(std::string_view tag) {
  std::uint16_t crc = 0;
  for (const unsigned char byte : tag) crc = (crc << 8) ^ kCrcTable[(crc >> 8) ^ byte];
  return crc % kSlots;
}

ClusterSlot SlotOfKey(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  const bool tagged = close != std::string_view::npos && close > open + 1;
  return SlotOf(tagged ? key.substr(open + 1, close - open - 1) : key);
}

RemoteKey Layout::MakeKey(unsigned tag, char kind, std::string_view name) const {
  constexpr std::string_view kHex = "0123456789abcdef";
  const std::array<char, kHeadBytes> head = {
      '{', kHex[tag >> 8 & 15], kHex[tag >> 4 & 15], kHex[tag & 15], '}', kind, ':'};
  RemoteKey key = {.text = {}, .slot = SlotOf({&head[1], 3})};
  key.text.reserve(prefix_.size() + head.size() + name.size());
  key.text.append(prefix_).append(head.data(), head.size()).append(name);
  return key;
}

RemoteKey Layout::TokenKey(const Token& token) const {
  return MakeKey(TagOf(token), 't', token.ToString());
}

RemoteKey Layout::EntryKey(internal::Space space, std::string_view name) const {
  const std::optional<Token> token =
      space == internal::kRequestSpace ? internal::TokenOfRequest(name) : std::nullopt;
  return MakeKey(token ? TagOf(*token) : SlotOf(name), KindOf(space), name);
}

std::string Layout::FenceKey(const RemoteKey& entry) const {
  return entry.text.substr(0, prefix_.size() + kTagBytes) + "fence";
}

RemoteKey Layout::CohortKey(unsigned cohort, internal::Space space, std::string_view name) const {
  return MakeKey(cohort, KindOf(space), name);
}

RemoteKey Layout::RoutingKey() const { return {prefix_ + "{000}routing", SlotOf("000")}; }

std::string Layout::RequestPattern() const {
  std::string pattern;
  for (const char c : prefix_) pattern.append({'\\', c});
  return pattern + "{???}" + KindOf(internal::kRequestSpace) + ":*";
}

std::string_view Layout::NameIn(std::string_view key) const {
  return key.substr(std::min(key.size(), prefix_.size() + kHeadBytes));
}

}  // namespace once::remote
