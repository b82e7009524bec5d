#include "programs/once-server/directive.h"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <limits>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "resp/parser.h"
#include "resp/size.h"

namespace once::server {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;
constexpr int kMaxFiles = 100;  // Also ends a cycle of includes.
constexpr size_t kMaxShownName = 60;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// `name=secret` is a likely slip, so a name is shown only up to the equals sign.
std::string Shown(const std::string& name) {
  return absl::CHexEscape(name.substr(0, std::min(name.find('='), kMaxShownName)));
}

std::vector<std::string> ExpandWildcards(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos) return {pattern};
  glob_t matches = {};
  glob(pattern.c_str(), 0, nullptr, &matches);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return paths;
}

absl::Status AppendFile(const std::string& path, int& files_left, Directives& all) {
  const absl::StatusOr<std::string> text = ReadSmallFile(path);
  if (!text.ok()) return text.status();
  absl::StatusOr<Directives> directives = ParseDirectives(*text, path);
  if (!directives.ok()) return directives.status();
  for (Directive& directive : *directives) {
    if (directive.name != "include") {
      all.push_back(std::move(directive));
      continue;
    }
    if (directive.values.size() != 1) return directive.Error("takes one path");
    for (const std::string& included : ExpandWildcards(directive.values[0])) {
      if (--files_left == 0) return directive.Error("too many files; does one include itself?");
      if (absl::Status status = AppendFile(included, files_left, all); !status.ok()) return status;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Directive::Error(std::string_view why) const {
  return absl::InvalidArgumentError(absl::StrCat(place, ": ", std::string(why)));
}

absl::StatusOr<Directives> ParseDirectives(std::string_view text, const std::string& file_name) {
  if (text.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat(file_name, " has zero bytes, as UTF-16 does; save it as UTF-8"));
  }
  Directives directives;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    ++number;
    const std::string place = absl::StrCat(file_name, ":", number);
    line = absl::StripAsciiWhitespace(line);
    // Otherwise a whole file with old Macintosh line ends could pass for one comment.
    if (absl::StrContains(line, '\r')) {
      return absl::InvalidArgumentError(absl::StrCat(place, ": lines must end in LF or CRLF"));
    }
    if (line.empty() || line.front() == '#') continue;
    resp::Words words;
    if (!resp::SplitInline({line.data(), line.size()}, words) || words.views.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(place, ": unbalanced quotes"));
    }
    const std::string name(words.views.front());
    directives.push_back({.name = absl::AsciiStrToLower(name),
                          .values = {words.views.begin() + 1, words.views.end()},
                          .place = absl::StrCat(place, ": ", Shown(name))});
  }
  return directives;
}

absl::StatusOr<Directives> ParseFlags(std::span<const std::string> arguments) {
  Directives directives;
  for (const std::string& argument : arguments) {
    if (argument.starts_with("--")) {
      const size_t end = argument.find_first_of("= \t\r\n");
      const std::string flag = argument.substr(0, end);
      directives.push_back({absl::AsciiStrToLower(flag.substr(2)), {}, Shown(flag)});
      if (end == std::string::npos) continue;
      const std::string_view rest = std::string_view(argument).substr(end + 1);
      resp::Words words;
      if (argument[end] == '=') {
        words.views = {rest};
      } else if (!resp::SplitInline(rest, words)) {
        return directives.back().Error("unbalanced quotes");
      }
      directives.back().values = {words.views.begin(), words.views.end()};
    } else if (!directives.empty()) {
      directives.back().values.push_back(argument);
    } else {
      return absl::InvalidArgumentError(
          "expected at most one configuration file, then flags such as --port 6380; see --help");
    }
  }
  return directives;
}

absl::StatusOr<Directives> ReadDirectives(const std::string& path) {
  Directives directives;
  int files_left = kMaxFiles;
  if (absl::Status status = AppendFile(path, files_left, directives); !status.ok()) return status;
  return directives;
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  const auto unreadable = [&](const std::string& why) {
    return absl::InvalidArgumentError(absl::StrCat("cannot read ", path, ": ", why));
  };
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) return unreadable(std::generic_category().message(errno));
  std::string text;
  char block[4096];
  while (const size_t bytes = std::fread(block, 1, sizeof block, file.get())) {
    text.append(block, bytes);
    if (text.size() > kMaxFileBytes) return unreadable("it is larger than 4 MiB");
  }
  if (std::ferror(file.get()) != 0) return unreadable(std::generic_category().message(errno));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

namespace {

std::string OnlyValueInLowerCase(Values values) {
  return values.size() == 1 ? absl::AsciiStrToLower(values[0]) : "";
}

// Removes the leading digits of `text`, and returns their value.
std::optional<uint64_t> TakeDigits(std::string& text, int base) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc()) return std::nullopt;
  text.erase(0, static_cast<size_t>(end - text.data()));
  return number;
}

}  // namespace

Problem ReadText(Values values, std::string& text) {
  if (values.size() != 1) return "takes one value, in quotes if it has spaces";
  text = values[0];
  return std::nullopt;
}

Problem ReadYesNo(Values values, bool& yes) {
  const std::string word = OnlyValueInLowerCase(values);
  if (word != "yes" && word != "no") return "takes yes or no";
  yes = word == "yes";
  return std::nullopt;
}

Problem ReadInteger(Values values, uint64_t min, uint64_t max, uint64_t& number, int base) {
  std::string text = OnlyValueInLowerCase(values);
  const std::optional<uint64_t> digits = TakeDigits(text, base);
  if (!digits || !text.empty() || *digits < min || *digits > max) {
    if (base == 8) return "takes an octal mode such as 660";
    return absl::StrCat("takes a whole number from ", min, " to ", max);
  }
  number = *digits;
  return std::nullopt;
}

Problem ReadSize(Values values, size_t& bytes) {
  const std::optional<size_t> size = resp::ParseSize(OnlyValueInLowerCase(values));
  if (!size) return "takes a size such as 1048576, 512kb, 256mb or 2gb";
  bytes = *size;
  return std::nullopt;
}

Problem ReadPort(Values values, std::optional<uint16_t>& port) {
  Problem problem = ReadNumber(values, 0, std::numeric_limits<uint16_t>::max(), port);
  if (!problem && port == 0) port.reset();
  return problem;
}

std::vector<std::string> Words(Values values) {
  std::vector<std::string> words;
  for (const std::string& value : values) {
    for (absl::string_view word : absl::StrSplit(value, ' ', absl::SkipEmpty())) {
      words.emplace_back(word);
    }
  }
  return words;
}

}  // namespace once::server
