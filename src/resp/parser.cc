#include "resp/parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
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

namespace {

// Whether `line` is an HTTP request line or the Host header, which comes before any body.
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

// The line after a '*' or a '$'.
struct Length {
  Parser::Status status;
  int64_t value = 0;
  size_t line_bytes = 0;
};

Length ReadAnyLength(std::string_view text) {
  constexpr size_t kLongest = sizeof "-9223372036854775808\r\n";
  const size_t end = text.substr(0, kLongest).find("\r\n");
  if (end == std::string_view::npos) {
    return {text.size() < kLongest ? Parser::Status::kIncomplete : Parser::Status::kError};
  }
  const std::optional<int64_t> value = ParseInteger(text.substr(0, end));
  if (!value) return {Parser::Status::kError};
  return {Parser::Status::kCommand, *value, end + 2};
}

[[gnu::always_inline]] inline bool IsLineEnd(const char* at) {
  return std::memcmp(at, "\r\n", 2) == 0;
}

// Nearly every length is from 1 to 9,999.
[[gnu::always_inline]] inline Length ReadLength(const char* at, const char* end) {
  constexpr size_t kDigits = 4;
  if (static_cast<size_t>(end - at) >= kDigits + 2 && at[0] != '0') {
    int64_t value = 0;
    for (size_t i = 0; i < kDigits && at[i] >= '0' && at[i] <= '9'; ++i) {
      value = value * 10 + (at[i] - '0');
      if (IsLineEnd(at + i + 1)) return {Parser::Status::kCommand, value, i + 3};
    }
  }
  return ReadAnyLength({at, end});
}

}  // namespace

Parser::Result Parser::Next(std::string_view input, bool authenticated, Words& words) {
  announced_ = 0;
  if (input.empty()) return {Status::kIncomplete};
  const size_t words_before = words.views.size();
  const bool resumed = checked_ > 0;
  if (input[0] != '*') return ReadInline(input, words);

  const Result result = ReadArray(input, authenticated, words);
  if (result.status == Status::kCommand && !resumed) return result;
  words.views.resize(words_before);
  // The words of the earlier calls were not kept, as the input may have moved since.
  return result.status == Status::kCommand ? Next(input, authenticated, words) : result;
}

Parser::Result Parser::ReadArray(std::string_view input, bool authenticated, Words& words) {
  const char* const start = input.data();
  const char* const end = start + input.size();
  const char* at = start + checked_;
  size_t words_left = words_left_;
  if (checked_ == 0) {
    const Length count = ReadLength(at + 1, end);
    if (count.status == Status::kIncomplete) return {Status::kIncomplete};
    words_left = static_cast<size_t>(std::max<int64_t>(count.value, 0));
    if (count.status == Status::kError || words_left > limits_.command_words) {
      return Fail("invalid multibulk length");
    }
    if (!authenticated && words_left > kUnauthenticatedWords) {
      return Fail("unauthenticated multibulk length");
    }
    at += 1 + count.line_bytes;
  }

  for (; words_left > 0 && at != end; --words_left) {
    if (*at != '$') return Fail(Join({"expected '$', got '", {at, 1}, "'"}));
    const Length length = ReadLength(at + 1, end);
    if (length.status == Status::kIncomplete) break;
    const auto size = static_cast<size_t>(length.value);  // A negative one becomes huge.
    if (length.status == Status::kError || size > limits_.word_bytes) {
      return Fail("invalid bulk length");
    }
    if (!authenticated && size > kUnauthenticatedWordBytes) {
      return Fail("unauthenticated bulk length");
    }
    const char* const word = at + 1 + length.line_bytes;
    if (static_cast<size_t>(word - start) + size > limits_.command_bytes) {
      return Fail("too big request");
    }
    if (static_cast<size_t>(end - word) < size + 2) {
      announced_ = static_cast<size_t>(word - start) + size;
      break;
    }
    if (!IsLineEnd(word + size)) return Fail("invalid CRLF in request");
    words.views.emplace_back(word, size);
    at = word + size + 2;
  }

  const auto used = static_cast<size_t>(at - start);
  words_left_ = words_left;
  checked_ = words_left == 0 ? 0 : used;
  return words_left == 0 ? Result{Status::kCommand, used} : Result{Status::kIncomplete};
}

Parser::Result Parser::ReadInline(std::string_view input, Words& words) {
  const size_t newline = input.substr(0, kInlineBytes + 1).find('\n', checked_);
  if (newline == std::string_view::npos) {
    if (input.size() > kInlineBytes) return Fail("too big inline request");
    checked_ = input.size();
    return {Status::kIncomplete};
  }
  checked_ = 0;
  std::string_view line = input.substr(0, newline);
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (LooksLikeHttp(line)) return {Status::kHttp};
  const size_t words_before = words.views.size();
  if (SplitInline(line, words)) return {Status::kCommand, newline + 1};
  words.views.resize(words_before);
  return Fail("unbalanced quotes in request");
}

Parser::Result Parser::Fail(std::string_view why) {
  error_ = Join({"ERR Protocol error: ", why});
  return {Status::kError};
}

}  // namespace once::resp
