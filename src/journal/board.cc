#include "journal/board.h"

#include <fcntl.h>

#include <algorithm>

namespace once::journal {
namespace {

// The last offset of a topic stays free, or the kernel would join the locks of two topics.
constexpr std::uint64_t kOffsetsPerTopic = Board::kMost + 2;

// The numbers of a topic from `first` up to, but without, `end`.
struct flock Range(int type, Topic topic, std::uint64_t first, std::uint64_t end) {
  struct flock range{};
  range.l_type = static_cast<decltype(range.l_type)>(type);
  range.l_start = static_cast<off_t>(static_cast<std::uint64_t>(topic) * kOffsetsPerTopic + first);
  range.l_len = static_cast<off_t>(end - first);
  return range;
}

// These locks belong to an open file description, so two boards of one process see each other.
void Set(int fd, struct flock range) { fcntl(fd, F_OFD_SETLK, &range); }

std::optional<std::uint64_t> Find(int fd, Topic topic, std::uint64_t first, std::uint64_t end) {
  struct flock range = Range(F_WRLCK, topic, first, end);
  if (first == end || fcntl(fd, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(range.l_start) % kOffsetsPerTopic;
}

}  // namespace

Board::~Board() { Set(folder_.get(), Range(F_UNLCK, Topic{}, 0, 0)); }  // No length means all.

void Board::Post(Topic topic, std::uint64_t number) const {
  number = std::min(number, kMost);
  Set(folder_.get(), Range(F_UNLCK, topic, 0, kOffsetsPerTopic));
  Set(folder_.get(), Range(F_RDLCK, topic, number, number + 1));
}

std::optional<std::uint64_t> Board::Read(Topic topic) const {
  return Find(folder_.get(), topic, 0, kOffsetsPerTopic);
}

std::optional<std::uint64_t> Board::Agree(Topic topic, std::uint64_t number) const {
  number = std::min(number, kMost);
  const auto different = [&] {
    const std::optional<std::uint64_t> lower = Find(folder_.get(), topic, 0, number);
    return lower ? lower : Find(folder_.get(), topic, number + 1, kOffsetsPerTopic);
  };
  // Looking first spares those who agree from seeing, for a moment, the number of one who does not.
  if (const std::optional<std::uint64_t> theirs = different()) return theirs;
  Post(topic, number);
  return different();
}

}  // namespace once::journal
