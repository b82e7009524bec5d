#include "resp/inline_command.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "resp/arguments.h"

namespace once::resp {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";

// Takes what follows a backslash inside double quotes off `text`, which is not empty.
char TakeEscape(std::string_view& text) {
  if (text.size() >= 3 && text[0] == 'x') {
    unsigned char byte = 0;
    if (std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3) {
      text.remove_prefix(3);
      return static_cast<char>(byte);
    }
  }
  const char c = text[0];
  text.remove_prefix(1);
  const size_t known = std::string_view("nrtba").find(c);
  return known == std::string_view::npos ? c : "\n\r\t\b\a"[known];
}

// Takes a quoted part, which ends the word, off `text`.
bool TakeQuoted(std::string_view& text, std::string& word) {
  const char quote = text[0];
  text.remove_prefix(1);
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == quote) return text.empty() || kSpaces.find(text[0]) != std::string_view::npos;
    const bool escape = c == '\\' && !text.empty() && (quote == '"' || text[0] == quote);
    word.push_back(escape ? TakeEscape(text) : c);
  }
  return false;
}

}  // namespace

bool SplitInline(std::string_view line, Words& words) {
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(kSpaces), line.size()));
    if (line.empty()) return true;
    std::string_view word = line.substr(0, line.find_first_of(" \t\r\n\"'"));
    line.remove_prefix(word.size());
    if (line.starts_with('"') || line.starts_with('\'')) {
      std::string& unquoted = words.unquoted.emplace_front(word);
      if (!TakeQuoted(line, unquoted)) return false;
      word = unquoted;
    }
    words.views.push_back(word);
  }
}

bool LooksLikeHttp(std::string_view line) {
  static constexpr std::array<std::string_view, 9> kMethods = {
      "GET", "HEAD", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "PRI"};
  const std::string_view first = line.substr(0, line.find(' '));
  if (Is(first, "post") || Is(first.substr(0, 5), "host:")) return true;
  // "GET HTTP/1.1" is a Redis command; a request line has three parts.
  const size_t last_space = line.rfind(' ');
  return last_space != std::string_view::npos && last_space > first.size() &&
         line.substr(last_space).starts_with(" HTTP/") &&
         std::ranges::find(kMethods, first) != kMethods.end();
}

}  // namespace once::resp
