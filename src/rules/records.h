// The rules of records, and the value of an entry of `kRecordSpace`. See rule.h.

#ifndef ONCE_RULES_RECORDS_H_
#define ONCE_RULES_RECORDS_H_

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "once/records.h"
#include "rules/keys.h"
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

// One object serves one update, and holds the bytes of the change that it gives. The winner of a
// write gets `current.fence` as the new version.
class RecordRules {
 public:
  // The record, if there is one. The result views the entry.
  std::optional<RecordEntry> Read(const Current& current) {
    std::optional<RecordEntry> record = RecordEntry::Decode(current);
    unreadable_ = current.exists && !record;
    return record;
  }

  // `ttl` may be `kNever`.
  Decision Create(const Current& current, std::string_view state, std::string_view value,
                  Millis ttl) {
    if (Read(current) || unreadable_) return std::nullopt;
    return RecordEntry{state, value, 0, DeadlineAfter(current.now, ttl)}.Put(current, bytes_);
  }

  Decision Update(const Current& current, Version expected, std::string_view value) {
    std::optional<RecordEntry> record = Read(current);
    if (!record || record->version != expected) return std::nullopt;
    record->value = value;
    return record->Put(current, bytes_);
  }

  // `from` has the states that may move to `to`.
  Decision Move(const Current& current, std::span<const std::string_view> from,
                std::string_view to) {
    std::optional<RecordEntry> record = Read(current);
    if (!record || std::ranges::find(from, record->state) == from.end()) return std::nullopt;
    record->state = to;
    return record->Put(current, bytes_);
  }

  Decision Erase(const Current& current, Version expected) {
    const std::optional<RecordEntry> record = Read(current);
    return record && record->version == expected ? Decision(Change::Erase()) : std::nullopt;
  }

  // An error if the last rule refused because it could not read the entry.
  [[nodiscard]] absl::Status status() const {
    return unreadable_ ? absl::DataLossError("the record has an unknown format") : absl::OkStatus();
  }

 private:
  bool unreadable_ = false;
  std::string bytes_;
};

}  // namespace once::internal

#endif  // ONCE_RULES_RECORDS_H_
