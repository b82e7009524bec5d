// Any text, as a file or as flags, is applied or gets one line that says where it is wrong.
// It opens no file that the text names.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "fuzz/require.h"
#include "programs/once-server/config.h"

namespace once::server {
namespace {

absl::Status Try(const absl::StatusOr<Directives>& directives) {
  Config config;
  absl::Status status = directives.ok() ? Apply(*directives, config) : directives.status();
  Require(std::ranges::all_of(status.message(), absl::ascii_isprint), "errors are plain text");
  for (const std::string& name : config.ignored) {
    Require(std::ranges::all_of(name, absl::ascii_isgraph), "logged names are plain words");
  }
  Require(config.server.limits.clients > 0 && config.server.limits.output_bytes > 0,
          "no limit shuts everyone out");
  return status;
}

}  // namespace
}  // namespace once::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  const absl::Status status = once::server::Try(once::server::ParseDirectives(text, "f.conf"));
  once::Require(status.ok() || absl::StartsWith(status.message(), "f.conf"), "errors say where");

  const std::vector<std::string> flags = absl::StrSplit(text, ' ');
  once::server::Try(once::server::ParseFlags(flags)).IgnoreError();
  return 0;
}
