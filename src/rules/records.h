// The rules of records, and the value of an entry of `kRecordSpace`. See rule.h.

#ifndef ONCE_RULES_RECORDS_H_
#define ONCE_RULES_RECORDS_H_

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "once/records.h"
#include "rules/rule.h"

namespace once::internal {

struct RecordEntry {
  // On disk an entry is this header, little-endian, then the state, then the value.
  struct Header {
    std::uint32_t format = 1;
    std::uint32_t state_size = 0;
    Version version = 0;
  };

  // Empty if the key is absent or the format is unknown. The result views the entry.
  static std::optional<RecordEntry> Decode(const Current& current) {
    if (current.value.size() < sizeof(Header)) return std::nullopt;
    const auto header = Load<Header>(current.value.data());
    const std::string_view rest = current.value.substr(sizeof header);
    if (header.format != Header().format || header.state_size > rest.size()) return std::nullopt;
    return RecordEntry{rest.substr(0, header.state_size), rest.substr(header.state_size),
                       header.version, current.deadline};
  }

  // The change that stores this record with the fencing number as its version. It views `bytes`.
  Change Put(const Current& current, std::string& bytes) const {
    const Header header{.state_size = static_cast<std::uint32_t>(state.size()),
                        .version = current.fence};
    bytes.assign(reinterpret_cast<const char*>(&header), sizeof header).append(state).append(value);
    return {.kind = Change::Kind::kPut, .value = bytes, .deadline = deadline, .takes_fence = true};
  }

  std::string_view state;
  std::string_view value;
  Version version = 0;
  Millis deadline = kNever;
};

// Each rule takes the record, if there is one, and gives its successor, or nothing if it refuses.
using MaybeRecord = std::optional<RecordEntry>;

inline MaybeRecord CreateRule(const MaybeRecord& old, const RecordEntry& record) {
  return old ? std::nullopt : MaybeRecord(record);
}

inline MaybeRecord UpdateRule(const MaybeRecord& old, Version expected, std::string_view value) {
  if (!old || old->version != expected) return std::nullopt;
  return RecordEntry{.state = old->state, .value = value, .deadline = old->deadline};
}

inline MaybeRecord MoveRule(const MaybeRecord& old, const StateMachine& machine,
                            std::string_view to) {
  const auto leads_there = [&](const StateMachine::Move& move) {
    return move.from == old->state && move.to == to;
  };
  if (!old || std::ranges::none_of(machine.moves, leads_there)) return std::nullopt;
  return RecordEntry{.state = to, .value = old->value, .deadline = old->deadline};
}

}  // namespace once::internal

#endif  // ONCE_RULES_RECORDS_H_
