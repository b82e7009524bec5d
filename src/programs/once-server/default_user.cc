// The `user default ...` line that CONFIG REWRITE adds to a redis.conf.

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "programs/once-server/config.h"
#include "resp/digest.h"

namespace once::server {
namespace {

constexpr const char* kRestricts =
    "once-server has only the user default, who may do everything, so this line's restrictions "
    "would not hold; use requirepass";

// A user before its first rule. It starts with all channels and databases, since the files of
// older versions of Redis have no rules for those.
struct User {
  bool on = false;
  bool all_commands = false;
  bool all_keys = false;
  bool all_channels = true;
  bool all_databases = true;
  bool needs_password = true;
  std::set<resp::Sha256Digest> passwords;
};

constexpr struct {
  const char* rule;
  bool User::* right;
  bool granted;
} kSwitches[] = {
    {"on", &User::on, true},
    {"off", &User::on, false},
    {"+@all", &User::all_commands, true},
    {"allcommands", &User::all_commands, true},
    {"nocommands", &User::all_commands, false},
    {"~*", &User::all_keys, true},
    {"%rw~*", &User::all_keys, true},
    {"allkeys", &User::all_keys, true},
    {"resetkeys", &User::all_keys, false},
    {"&*", &User::all_channels, true},
    {"allchannels", &User::all_channels, true},
    {"resetchannels", &User::all_channels, false},
    {"alldbs", &User::all_databases, true},
    {"resetdbs", &User::all_databases, false},
};

std::optional<resp::Sha256Digest> ReadDigest(const std::string& hex) {
  resp::Sha256Digest digest;
  if (hex.size() != 2 * digest.size() || !std::ranges::all_of(hex, absl::ascii_isxdigit)) return {};
  std::ranges::copy(absl::HexStringToBytes(hex), digest.begin());
  return digest;
}

// `>` adds a password and `<` removes one. `#` and `!` do the same with its digest.
Problem ApplyPasswordRule(char sign, const std::string& text, User& user) {
  if (text.empty()) return "has an empty password; write nopass to have none";
  const auto digest = sign == '>' || sign == '<' ? resp::Sha256(text) : ReadDigest(text);
  if (!digest) return "takes the SHA-256 of a password as 64 hexadecimal digits";
  if (sign == '>' || sign == '#') {
    user.passwords.insert(*digest);
    user.needs_password = true;
  } else {
    user.passwords.erase(*digest);
  }
  return std::nullopt;
}

Problem ApplyRule(const std::string& written, User& user) {
  if (written.find_first_of("><#!") == 0) {
    return ApplyPasswordRule(written[0], written.substr(1), user);
  }
  const std::string rule = absl::AsciiStrToLower(written);
  const auto* const found =
      std::ranges::find_if(kSwitches, [&](const auto& known) { return rule == known.rule; });
  if (found != std::end(kSwitches)) {
    user.*found->right = found->granted;
  } else if (rule == "nopass" || rule == "resetpass") {
    user.passwords.clear();
    user.needs_password = rule == "resetpass";
  } else if (rule == "reset") {
    user = {};
  } else if (rule.starts_with('-')) {
    user.all_commands = false;
  } else if (rule.starts_with('&')) {
    user.all_channels = false;
  } else if (!rule.starts_with('+') && rule != "sanitize-payload" &&
             rule != "skip-sanitize-payload" && rule != "clearselectors") {
    return kRestricts;
  }
  return std::nullopt;
}

}  // namespace

Problem SetUser(Values values, Config& config) {
  if (values.empty() || values[0] != "default") return kRestricts;
  User user;
  for (const std::string& rule : values.subspan(1)) {
    if (Problem problem = ApplyRule(rule, user)) return problem;
  }
  if (!user.on || !user.all_commands || !user.all_keys || !user.all_channels ||
      !user.all_databases || (user.needs_password && user.passwords.empty())) {
    return kRestricts;
  }
  const std::string& required = config.server.password;
  const bool has_other = !required.empty() || !config.password_file.empty();
  if (user.passwords.empty()) {
    // Redis lets everyone in, to the surprise of whoever added requirepass to a rewritten file.
    if (has_other) config.password_note = "requirepass holds, although user default has nopass";
    return std::nullopt;
  }
  const bool differs = has_other && !user.passwords.contains(resp::Sha256(required));
  config.SetPassword("");
  config.server.password_digests = {user.passwords.begin(), user.passwords.end()};
  if (differs) config.password_note = "ignoring requirepass, since user default has a password";
  return std::nullopt;
}

}  // namespace once::server
