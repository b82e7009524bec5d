// Gathers commands that are sent together.

#ifndef ONCE_REMOTE_PIPELINE_H_
#define ONCE_REMOTE_PIPELINE_H_

#include <cstddef>
#include <utility>
#include <vector>

#include "remote/command.h"

namespace once::remote {

struct Pipeline {
  // A pipeline is written whole before any reply is read, so these bound what both ends hold.
  static constexpr std::size_t kMostCommands = 2048;
  static constexpr std::size_t kMostBytes = 1 << 20;

  [[nodiscard]] bool full() const {
    return commands.size() >= kMostCommands || bytes >= kMostBytes;
  }
  void Add(Command command) { bytes += commands.emplace_back(std::move(command)).bytes(); }

  std::vector<Command> commands;
  std::size_t bytes = 0;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_PIPELINE_H_
