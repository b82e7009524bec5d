// Reads directives and their values, as written in redis.conf or on the command line. It knows
// their syntax, and settings.cc knows their meaning.

#ifndef ONCE_PROGRAMS_SERVER_DIRECTIVE_H_
#define ONCE_PROGRAMS_SERVER_DIRECTIVE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace once::server {

// `maxmemory 256mb` in a file, or `--maxmemory 256mb`.
struct Directive {
  std::string name;  // In lower case.
  std::vector<std::string> values;
  std::string place;  // For messages: "redis.conf:12: maxmemory" or "--maxmemory".

  // An error that says where. It shows no value, since that may be a password.
  absl::Status Error(std::string_view why) const;
};

using Directives = std::vector<Directive>;

absl::StatusOr<Directives> ParseDirectives(std::string_view text, const std::string& file_name);

// Each flag takes the words up to the next flag, or one value as in --name=value. A flag that
// shares its argument with its values, as in "--save 900 1", is split like a line of a file.
absl::StatusOr<Directives> ParseFlags(std::span<const std::string> arguments);

// Reads a file, and in place of each `include` the files that it names.
absl::StatusOr<Directives> ReadDirectives(const std::string& path);

// The contents of a text file of at most 4 MiB, without a byte order mark.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path);

using Values = std::span<const std::string>;

// What is wrong, if anything. It never quotes a value, since that may be a password.
using Problem = std::optional<std::string>;

// Each of these takes exactly one value, and leaves its result alone if there is a problem.
Problem ReadText(Values values, std::string& text);
Problem ReadYesNo(Values values, bool& yes);
Problem ReadInteger(Values values, uint64_t min, uint64_t max, uint64_t& number, int base = 10);
// 1k is 1000 bytes and 1kb is 1024; likewise m and g.
Problem ReadSize(Values values, size_t& bytes);
// 0 means not to listen.
Problem ReadPort(Values values, std::optional<uint16_t>& port);

// For a count or a std::chrono duration.
template <typename T>
Problem ReadNumber(Values values, uint64_t min, uint64_t max, T& result, int base = 10) {
  uint64_t number = 0;
  Problem problem = ReadInteger(values, min, max, number, base);
  if (!problem) result = static_cast<T>(number);
  return problem;
}

// The words of all the values, since `--bind "a b"` means the same as `--bind a b`.
std::vector<std::string> Words(Values values);

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_DIRECTIVE_H_
