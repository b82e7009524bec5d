// A shared folder as the place where its processes meet: its board, and its holder's socket.

#ifndef ONCE_SHARE_VENUE_H_
#define ONCE_SHARE_VENUE_H_

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "journal/board.h"

namespace once::share {

using internal::Descriptor;

// How long a guest waits for an answer, or for the next sign of progress in a recovery.
inline constexpr std::chrono::milliseconds kTimeout = std::chrono::seconds(5);

class Vigil;

// Safe from any thread. What it has posted on the board is withdrawn when it is destroyed.
class Venue {
 public:
  static absl::StatusOr<std::unique_ptr<Venue>> Open(const std::filesystem::path& folder);
  Venue(std::filesystem::path path, Descriptor folder);

  // Absolute, so that the process may change its working folder.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Whether `path()` still leads to the folder that was opened.
  [[nodiscard]] bool InPlace() const;
  [[nodiscard]] const journal::Board& board() const { return board_; }

  // Makes the socket, for its owner alone, in place of any that a killed holder has left. The
  // caller has the folder's lock. The socket does not block.
  [[nodiscard]] absl::StatusOr<Descriptor> Listen() const;
  void RemoveSocket() const;

  // Returns at once with a connection that blocks, or with an invalid one if nobody is listening.
  [[nodiscard]] absl::StatusOr<Descriptor> Connect() const;
  // Tries that until it has a connection, which the caller closes, or until `go_on` gives an error.
  [[nodiscard]] absl::StatusOr<int> Dial(std::chrono::milliseconds timeout,
                                         absl::FunctionRef<absl::Status(Vigil&)> go_on) const;

 private:
  std::filesystem::path path_;
  Descriptor folder_;
  journal::Board board_{folder_};
};

// One wait for a folder to have a holder that serves. For one thread at a time.
class Vigil {
 public:
  Vigil(const Venue& venue, std::chrono::milliseconds timeout) : venue_(venue), timeout_(timeout) {}

  // Starts the timeout again if a recovery has made progress since the last call.
  void HeedProgress();
  // OK until the timeout has passed.
  [[nodiscard]] absl::Status CheckTime() const;
  // How long to rest before the next look. It is a small part of the wait so far.
  [[nodiscard]] std::chrono::milliseconds Rest() const;

 private:
  using Clock = std::chrono::steady_clock;

  const Venue& venue_;
  const std::chrono::milliseconds timeout_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point progressed_ = began_;
  std::optional<std::uint64_t> progress_;
};

}  // namespace once::share

#endif  // ONCE_SHARE_VENUE_H_
