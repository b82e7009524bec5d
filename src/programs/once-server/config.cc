#include "programs/once-server/config.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "programs/once-server/redis_directives.h"
#include "programs/once-server/settings.h"

namespace once::server {
namespace {

using enum Config::Action;

struct ActionFlag {
  const char* flag;
  const char* short_flag;
  Config::Action action;
  const char* help;
};

constexpr ActionFlag kActionFlags[] = {
    {"--check", nullptr, kCheck, "Verify the data of a stopped server. Changes nothing."},
    {"--salvage", nullptr, kSalvage,
     "Make damaged data usable, dropping what may have been spent."},
    {"--test-config", nullptr, kTestConfig, "Check the configuration and exit."},
    {"--version", "-v", kVersion, "Print the version."},
    {"--help", "-h", kHelp, "Print this."},
};

const ActionFlag* FindActionFlag(const std::string& argument) {
  for (const ActionFlag& flag : kActionFlags) {
    if (argument == flag.flag || (flag.short_flag && argument == flag.short_flag)) return &flag;
  }
  return nullptr;
}

// Returns the other arguments. A short flag counts only in first place, as it may be a value.
absl::StatusOr<std::vector<std::string>> TakeAction(std::span<const std::string> arguments,
                                                    Config& config) {
  std::vector<std::string> others;
  for (const std::string& argument : arguments) {
    const ActionFlag* flag = FindActionFlag(argument);
    if (flag == nullptr || !(others.empty() || argument.starts_with("--"))) {
      others.push_back(argument);
    } else if (config.action == kServe) {
      config.action = flag->action;
    } else {
      return absl::InvalidArgumentError(absl::StrCat(argument, ": give one action at a time"));
    }
  }
  return others;
}

Problem ApplyOne(const Directive& directive, Config& config) {
  const std::span<const Setting> settings = Settings();
  const auto setting = std::ranges::find_if(
      settings, [&](const Setting& candidate) { return directive.name == candidate.name; });
  Problem problem;
  if (setting != settings.end()) {
    problem = setting->apply(directive.values, config);
  } else if (problem = WhyNotToIgnore(directive); !problem) {
    config.ignored.insert(directive.name);
  }
  // After `user`, a password's digest starts with the same sign.
  const auto is_comment = [&](const std::string& value) {
    return directive.name == "user" ? value == "#" : value.starts_with('#');
  };
  if (problem && std::ranges::any_of(directive.values, is_comment)) {
    *problem += " (a comment needs a line of its own)";
  }
  return problem;
}

absl::Status ApplyIfRead(const absl::StatusOr<Directives>& directives, Config& config) {
  return directives.ok() ? Apply(*directives, config) : directives.status();
}

// An empty secret is a mistake in a deployment, not a wish to have no password.
absl::Status UseSecret(std::string secret, const std::string& source, Config& config) {
  while (secret.ends_with('\n') || secret.ends_with('\r')) secret.pop_back();
  if (secret.empty() || secret.find_first_of(std::string_view("\n\0", 2)) != std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(source, " must hold one line: the password"));
  }
  config.SetPassword(std::move(secret));
  return absl::OkStatus();
}

absl::Status ReadPasswordFile(Config& config) {
  if (config.password_file.empty()) return absl::OkStatus();
  absl::StatusOr<std::string> text = ReadSmallFile(config.password_file);
  if (!text.ok()) return text.status();
  return UseSecret(*std::move(text), config.password_file, config);
}

std::string HelpLine(const std::string& left, const char* help) {
  constexpr size_t kWidth = 33;
  const std::string gap = left.size() < kWidth ? "" : "\n" + std::string(kWidth + 2, ' ');
  return absl::StrFormat("  %-*s%s%s\n", kWidth, left, gap, help);
}

}  // namespace

void Config::SetPassword(std::string password) {
  if (!password.empty()) server.password_digests.clear();
  server.password = std::move(password);
  password_file.clear();
  password_note = nullptr;
}

absl::Status Apply(const Directives& directives, Config& config) {
  for (const bool users : {false, true}) {
    for (const Directive& directive : directives) {
      if ((directive.name == "user") != users) continue;
      if (Problem problem = ApplyOne(directive, config)) return directive.Error(*problem);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Config> LoadConfig(std::span<const std::string> arguments,
                                  const char* environment_password) {
  Config config;
  const absl::StatusOr<std::vector<std::string>> others = TakeAction(arguments, config);
  if (!others.ok()) return others.status();
  if (config.action == kHelp || config.action == kVersion) return config;

  std::span<const std::string> flags = *others;
  absl::Status status;
  if (!flags.empty() && !flags.front().starts_with('-')) {
    status = ApplyIfRead(ReadDirectives(flags.front()), config);
    flags = flags.subspan(1);
  }
  if (status.ok() && environment_password != nullptr) {
    status = UseSecret(environment_password, "ONCE_REQUIREPASS", config);
  }
  if (status.ok()) status = ApplyIfRead(ParseFlags(flags), config);
  if (status.ok()) status = ReadPasswordFile(config);
  if (!status.ok()) return status;
  return config;
}

std::string Usage() {
  std::string text =
      "once-server: one-time tokens and idempotency keys for Redis clients.\n\n"
      "usage: once-server [FILE] [--SETTING VALUE]...\n\n"
      "  once-server                              durable, in ./once-data, on 127.0.0.1:6379\n"
      "  once-server --appendonly no --save \"\"    in memory only\n"
      "  once-server redis.conf --port 6380       a Redis file, with one setting overridden\n\n"
      "Settings. In FILE, write one a line without the dashes. A SIZE is like 256mb.\n";
  for (const Setting& setting : Settings()) {
    if (setting.help == nullptr) continue;
    text += HelpLine(absl::StrCat("--", setting.name, " ", setting.value), setting.help);
  }
  text += "\nInstead of serving:\n";
  for (const ActionFlag& flag : kActionFlags) text += HelpLine(flag.flag, flag.help);
  return text;
}

}  // namespace once::server
