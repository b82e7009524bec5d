// Reads settings as written in redis.conf or on the command line. Knows their syntax only.

#ifndef ONCE_PROGRAMS_SERVER_DIRECTIVE_H_
#define ONCE_PROGRAMS_SERVER_DIRECTIVE_H_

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

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_DIRECTIVE_H_
