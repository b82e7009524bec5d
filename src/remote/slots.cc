#include "remote/slots.h"

#include <array>
#include <string>
#include <utility>

#include "remote/text.h"

namespace once::remote {
namespace {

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

std::optional<Address> MakeAddress(std::string_view host, std::int64_t port,
                                   const Address& source) {
  if (host == "?" || port <= 0 || port > 65535) return std::nullopt;
  return Address{host.empty() ? source.host : std::string(host), static_cast<std::uint16_t>(port)};
}

}  // namespace

Slot SlotOf(std::string_view tag) {
  std::uint16_t crc = 0;
  for (const unsigned char byte : tag) crc = (crc << 8) ^ kCrcTable[(crc >> 8) ^ byte];
  return crc % kSlots;
}

Slot SlotOfKey(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  const bool tagged = close != std::string_view::npos && close > open + 1;
  return SlotOf(tagged ? key.substr(open + 1, close - open - 1) : key);
}

absl::StatusOr<std::vector<SlotRange>> ParseSlots(ReplyView reply, const Address& source) {
  if (!reply.error().empty()) return reply.Unexpected();
  if (reply.size() == 0) return absl::UnavailableError("the cluster has no slots assigned");
  const auto address_of = [&](ReplyView node) {
    return MakeAddress(node[0].text().value_or(""), node[1].integer().value_or(0), source);
  };
  std::vector<SlotRange> ranges;
  for (std::size_t i = 0; i < reply.size(); ++i) {
    const ReplyView row = reply[i];
    const std::int64_t first = row[0].integer().value_or(-1);
    const std::int64_t last = row[1].integer().value_or(-1);
    if (first < 0 || first > last || std::cmp_greater_equal(last, kSlots)) return row.Unexpected();
    std::vector<Address> nodes;
    for (std::size_t j = 2; j < row.size(); ++j) {
      std::optional<Address> address = address_of(row[j]);
      if (!address) return absl::FailedPreconditionError("a cluster node announces no address");
      nodes.push_back(*std::move(address));
    }
    if (nodes.empty()) return row.Unexpected();
    ranges.push_back({.first = static_cast<Slot>(first),
                      .last = static_cast<Slot>(last),
                      .primary = nodes.front(),
                      .replicas = {nodes.begin() + 1, nodes.end()}});
  }
  return ranges;
}

std::optional<Address> ParseRedirect(std::string_view error, const Address& source) {
  const std::string_view target = error.substr(error.rfind(' ') + 1);
  const std::size_t colon = target.rfind(':');  // An IPv6 host comes without brackets.
  if (colon == std::string_view::npos) return std::nullopt;
  return MakeAddress(target.substr(0, colon),
                     ParseNumber<std::uint16_t>(target.substr(colon + 1)).value_or(0), source);
}

}  // namespace once::remote
