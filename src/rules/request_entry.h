// The value of an entry of `kRequestSpace`. It is written to disk: a header, little-endian, and
// then the fingerprint, the attempt, the note and the response.

#ifndef ONCE_RULES_REQUEST_ENTRY_H_
#define ONCE_RULES_REQUEST_ENTRY_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/scratch.h"
#include "base/types.h"

namespace once::internal {

struct RequestEntry {
  // A new format takes new numbers.
  enum class Stage : std::uint16_t {
    kUnreadable = 0,  // Never written. Nothing changes such an entry, and it never runs.
    kOpen = 1,        // Running until `lease_end`, and unknown afterwards.
    kDone = 2,
    kDoneWithoutResponse = 3,
    kReleased = 4,  // Stands for an issued token that may begin again.
  };

  struct Header {
    Stage stage = Stage::kUnreadable;
    std::uint16_t fingerprint_size = 0;
    std::uint16_t attempt_size = 0;
    std::uint16_t note_size = 0;
    std::uint64_t fence = 0;
    Millis started = 0;
    Millis lease_end = 0;
    Millis keep = 0;
    Millis token_deadline = 0;  // Zero unless it was made from an issued token.
  };
  static_assert(sizeof(Header) == 48);

  // The result views `bytes`.
  static RequestEntry Decode(std::string_view bytes) {
    if (bytes.size() < sizeof(Header)) return {};
    const auto header = Load<Header>(bytes.data());
    bytes.remove_prefix(sizeof header);
    if (header.stage > Stage::kReleased ||
        std::size_t{header.fingerprint_size} + header.attempt_size + header.note_size >
            bytes.size()) {
      return {};
    }
    const auto take = [&bytes](std::size_t size) {
      const std::string_view taken(bytes.data(), size);
      bytes.remove_prefix(size);
      return taken;
    };
    return {.header = header,
            .fingerprint = take(header.fingerprint_size),
            .attempt = take(header.attempt_size),
            .note = take(header.note_size),
            .response = header.stage == Stage::kDone ? std::optional(bytes) : std::nullopt};
  }
  static bool IsOpen(std::string_view bytes) {
    return bytes.size() >= sizeof(Header) && Load<Stage>(bytes.data()) == Stage::kOpen;
  }

  // The result views `scratch`.
  std::string_view Encode(Scratch& scratch) {
    header.fingerprint_size = static_cast<std::uint16_t>(fingerprint.size());
    header.attempt_size = static_cast<std::uint16_t>(attempt.size());
    header.note_size = static_cast<std::uint16_t>(note.size());
    const std::string_view body = response.value_or(std::string_view());
    const std::size_t size =
        sizeof header + fingerprint.size() + attempt.size() + note.size() + body.size();
    char* const begin = scratch.Reserve(size);
    char* end = CopyTo(begin + sizeof header, fingerprint);
    end = CopyTo(end, attempt);
    end = CopyTo(end, note);
    CopyTo(end, body);
    std::memcpy(begin, &header, sizeof header);  // Last, or it waits for the writes above.
    return {begin, size};
  }

  [[nodiscard]] bool open() const { return header.stage == Stage::kOpen; }
  [[nodiscard]] bool done() const {
    return header.stage == Stage::kDone || header.stage == Stage::kDoneWithoutResponse;
  }
  [[nodiscard]] bool released() const { return header.stage == Stage::kReleased; }
  [[nodiscard]] bool RunningAt(Millis now) const { return open() && now <= header.lease_end; }
  [[nodiscard]] bool UnknownAt(Millis now) const { return open() && now > header.lease_end; }

  Header header;
  std::string_view fingerprint{};
  std::string_view attempt{};  // The holder's or the finisher's. Empty after an operator's verdict.
  std::string_view note{};
  std::optional<std::string_view> response{};
};

}  // namespace once::internal

#endif  // ONCE_RULES_REQUEST_ENTRY_H_
