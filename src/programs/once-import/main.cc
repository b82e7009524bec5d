#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "programs/once-import/report.h"
#include "programs/once-import/server.h"
#include "programs/once-import/source.h"
#include "programs/once-import/transfer.h"

namespace once::importer {
namespace {

constexpr char kUsage[] = R"(usage: once-import [OPTION...] FROM TO

Copies the strings, hashes, sets, sorted sets and lists of a running Redis or Valkey to an empty
once-server, with their databases and TTLs, and then compares the two. It only reads FROM. Stop
FROM's writers first. If FROM is a node of a cluster, every primary of that cluster is copied.

FROM and TO are host:port, redis://[[user]:password@]host[:port], or rediss://... for TLS.
ONCE_FROM_PASSWORD and ONCE_TO_PASSWORD keep the passwords off the command line.

  --dry-run             write nothing; name the key types and commands that once-server lacks
  --skip-unsupported    leave behind keys of other types, and databases past 15
  --merge               accept a TO that has keys, and replace those that FROM has too;
                        of a cluster, read only the node that FROM names
  --tls-ca-file FILE    trust these authorities in place of the system's
  --tls-cert-file FILE  present this certificate,
  --tls-key-file FILE   with this key

The exit status is 0 once the copy is verified, or if a dry run finds nothing to stop it.
)";

struct Arguments {
  bool dry_run = false;
  bool skip_unsupported = false;
  bool merge = false;
  RemoteOptions options{.timeout = std::chrono::seconds(60)};
  std::vector<std::string> urls;
};

[[noreturn]] void ExitWithUsage(FILE* stream, int status) {
  std::fputs(kUsage, stream);
  std::exit(status);
}

bool IsPlain(const std::string& url) { return url.starts_with("redis://"); }

Arguments ParseArguments(std::span<char*> words) {
  Arguments arguments;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string word = words[i];
    const bool has_value = i + 1 < words.size();
    if (word == "--help" || word == "-h") {
      ExitWithUsage(stdout, 0);
    } else if (word == "--dry-run") {
      arguments.dry_run = true;
    } else if (word == "--skip-unsupported") {
      arguments.skip_unsupported = true;
    } else if (word == "--merge") {
      arguments.merge = true;
    } else if (word == "--tls-ca-file" && has_value) {
      arguments.options.tls_ca_file = words[++i];
    } else if (word == "--tls-cert-file" && has_value) {
      arguments.options.tls_cert_file = words[++i];
    } else if (word == "--tls-key-file" && has_value) {
      arguments.options.tls_key_file = words[++i];
    } else if (word.starts_with('-')) {
      Fail(word.substr(0, word.find('=')) + " is unknown or lacks its file; see --help");
    } else {
      arguments.urls.push_back(word.find("://") == std::string::npos ? "redis://" + word : word);
    }
  }
  if (arguments.urls.size() != 2) ExitWithUsage(stderr, 2);
  const RemoteOptions& options = arguments.options;
  const bool has_tls_files = !options.tls_ca_file.empty() || !options.tls_cert_file.empty() ||
                             !options.tls_key_file.empty();
  if (has_tls_files && std::ranges::all_of(arguments.urls, IsPlain)) {
    Fail("TLS files were given, but neither FROM nor TO starts with rediss://");
  }
  return arguments;
}

remote::Settings SettingsOf(const std::string& name, const std::string& url,
                            const RemoteOptions& options) {
  // The TLS files are for whichever end uses TLS.
  absl::StatusOr<remote::Settings> settings = remote::Settings::From(
      url, IsPlain(url) ? RemoteOptions{.timeout = options.timeout} : options);
  if (!settings.ok()) Fail(absl::StrCat(name, ": ", settings.status().message()));
  if (settings->url.database != 0) Fail(name + ": every database is copied, so name none");
  const char* const password = std::getenv(("ONCE_" + name + "_PASSWORD").c_str());
  if (password != nullptr && settings->url.password.empty()) settings->url.password = password;
  return *std::move(settings);
}

void CheckThatCopyingIsSafe(const Arguments& arguments, const Survey& survey, Server& to) {
  if (survey.hashes_with_field_ttls > 0) {
    Fail("copied fields would never expire. Delete those hashes, or their TTLs with HPERSIST");
  }
  if (survey.unsupported_keys > 0 && !arguments.skip_unsupported) {
    Fail(absl::StrCat(survey.unsupported_keys,
                      " keys cannot be copied. To leave them behind, pass --skip-unsupported"));
  }
  if (!arguments.merge && !to.Databases().empty()) {
    Fail(
        "TO has keys already. If applications have used it, importing again would bring back the "
        "tokens that they spent. If not, empty it with FLUSHALL, or pass --merge");
  }
}

void Import(const Arguments& arguments) {
  Source from(SettingsOf("FROM", arguments.urls[0], arguments.options),
              /*one_node=*/arguments.merge);
  const remote::Settings settings = SettingsOf("TO", arguments.urls[1], arguments.options);
  Server to("TO", settings.url.address, settings);
  if (!to.Info("server").contains("once_version")) {
    Fail("TO is not a once-server. The old server comes first: once-import FROM TO");
  }
  const Survey survey = TakeSurvey(from, to);
  CheckThatCopyingIsSafe(arguments, survey, to);
  if (arguments.dry_run) {
    from.CheckThatNoKeyEscaped();
    absl::PrintF("dry run: nothing stops the copy, and nothing was written\n");
    return;
  }

  Transfer transfer(from, to, survey.keys);
  const int64_t copied = transfer.Copy();
  int64_t differences = transfer.VerifyKeysOfFrom();
  if (differences == 0 && !arguments.merge) differences = transfer.VerifyKeysOfTo();
  from.CheckThatNoKeyEscaped();
  if (differences > 0) {
    Fail(absl::StrCat(
        "at least ", differences,
        " keys differ, so something still writes to FROM or TO. Do not switch: stop "
        "it, ",
        arguments.merge ? "restore TO to what it held before the merge" : "empty TO with FLUSHALL",
        ", and import again"));
  }
  absl::PrintF("copied and verified %d keys; left behind %d\n", copied, survey.unsupported_keys);
}

}  // namespace
}  // namespace once::importer

int main(int argc, char** argv) {
  once::importer::Import(once::importer::ParseArguments({argv, static_cast<size_t>(argc)}));
}
