// Any bytes give the same commands whether they arrive at once or in pieces.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/require.h"
#include "resp/parser.h"

namespace once::resp {
namespace {

struct Reading {
  std::vector<std::vector<std::string>> commands;
  bool refused = false;

  bool operator==(const Reading&) const = default;
};

Reading Read(std::string_view input, size_t step, bool authenticated) {
  const Limits limits = {.word_bytes = 300, .command_bytes = 1000, .command_words = 40};
  Parser parser(limits);
  Reading reading;
  size_t arrived = std::min(step, input.size());
  while (!reading.refused && !input.empty()) {
    // A copy of just what has arrived, so that a read past it is caught.
    const std::vector<char> bytes(input.begin(), input.begin() + arrived);
    Words words;
    const auto [status, used] = parser.Next({bytes.data(), bytes.size()}, authenticated, words);
    if (status == Parser::Status::kCommand) {
      Require(used > 0 && used <= arrived, "a command uses some of the bytes that arrived");
      reading.commands.emplace_back(words.views.begin(), words.views.end());
      input.remove_prefix(used);
      arrived = std::min(std::max(arrived - used, step), input.size());
    } else if (status != Parser::Status::kIncomplete) {
      reading.refused = true;
    } else if (arrived == input.size()) {
      break;
    } else {
      arrived = std::min(arrived + step, input.size());
    }
  }
  return reading;
}

}  // namespace
}  // namespace once::resp

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using once::resp::Read;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  for (const bool authenticated : {true, false}) {
    once::Require(Read(input, size, authenticated) == Read(input, 1 + size % 7, authenticated),
                  "how the input is split changes nothing");
  }
  return 0;
}
