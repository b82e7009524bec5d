#include "programs/once-admin/arguments.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "programs/once-admin/failure.h"
#include "remote/text.h"

namespace once::admin {
namespace {

constexpr std::string_view kSwitches[] = {"--all-tokens", "--dry-run",  "--escaped", "--help",
                                          "--json",       "--response", "--version", "--yes"};
constexpr std::string_view kWithValue[] = {
    "--database",   "--keep-keys", "--key-prefix",  "--limit",         "--owner",
    "--owner-hash", "--scope",     "--tls-ca-file", "--tls-cert-file", "--tls-key-file"};

}  // namespace

Arguments Arguments::Parse(std::span<char*> words) {
  Arguments arguments;
  std::vector<std::string> plain;
  for (auto next = words.begin(); next != words.end();) {
    const std::string word = *next++;
    const std::string name = word == "-h" ? "--help" : word.substr(0, word.find('='));
    const bool joined = word.find('=') != std::string::npos;
    if (word == "--") {
      plain.insert(plain.end(), next, words.end());
      break;
    }
    if (!name.starts_with("--")) {
      plain.push_back(word);
    } else if (std::ranges::count(kSwitches, name) > 0 && !joined) {
      arguments.flags.emplace(name, "");
    } else if (std::ranges::count(kWithValue, name) > 0 && (joined || next != words.end())) {
      arguments.flags.emplace(name, joined ? word.substr(name.size() + 1) : *next++);
    } else {
      throw Failure(name + " is not a flag, or its value is wrong or missing; see --help");
    }
  }
  plain.resize(std::max<std::size_t>(plain.size(), 2));
  arguments.store = plain[0];
  arguments.command = plain[1];
  arguments.operands.assign(plain.begin() + 2, plain.end());
  return arguments;
}

std::optional<std::string> Arguments::Value(std::string_view flag) const {
  if (flags.count(flag) > 1) throw Failure(std::string(flag) + " may be given only once");
  const auto found = flags.find(flag);
  return found == flags.end() ? std::nullopt : std::optional(found->second);
}

std::int64_t Arguments::Number(std::string_view flag, std::int64_t otherwise) const {
  const std::optional<std::string> word = Value(flag);
  return word ? ParseCount(flag, *word) : otherwise;
}

std::string Arguments::Text(const std::string& word) const {
  if (!Has("--escaped")) return word;
  std::string text;
  if (!absl::CUnescape(word, &text)) throw Failure("an argument has a malformed escape");
  return text;
}

std::int64_t ParseCount(std::string_view name, std::string_view word) {
  const std::int64_t number = remote::ParseNumber<std::int64_t>(word).value_or(-1);
  if (number < 0) throw Failure(std::string(name) + " must be a whole number of zero or more");
  return number;
}

}  // namespace once::admin
