// Numbers that the processes which use a folder show to one another.
//
// A number is posted as a read lock on the folder itself, at an offset that spells the topic and
// the number. So it needs no space on the disk, it vanishes when its process dies, and a process
// that is stopped keeps nobody from posting or reading.

#ifndef ONCE_JOURNAL_BOARD_H_
#define ONCE_JOURNAL_BOARD_H_

#include <cstdint>
#include <optional>

#include "base/descriptor.h"

namespace once::journal {

// Other releases read these, so their values never change.
enum class Topic : std::uint8_t {
  kUse,  // See `Use` in journal/folder.h. The other topics belong to src/share.
  kProtocol,
  kFormat,
  kUser,
  kMemoryLimit,
  kUnknownLifetime,
  kProgress,
};

// Safe from any thread. It never sees its own posts.
class Board {
 public:
  // Any larger number counts as this one.
  static constexpr std::uint64_t kMost = (std::uint64_t{1} << 56) - 2;

  // `folder` must outlive this object, and serve no other board.
  explicit Board(const internal::Descriptor& folder) : folder_(folder) {}
  // Withdraws every post, even if a child that was just forked still has the descriptor.
  ~Board();
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;

  // Replaces this board's number for `topic`.
  void Post(Topic topic, std::uint64_t number) const;
  // One of the numbers that others have posted.
  [[nodiscard]] std::optional<std::uint64_t> Read(Topic topic) const;
  // Posts `number` unless another board has a different one, which it then returns. Of two that
  // come at once with different numbers, at least one gets the other's.
  [[nodiscard]] std::optional<std::uint64_t> Agree(Topic topic, std::uint64_t number) const;

 private:
  const internal::Descriptor& folder_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_BOARD_H_
