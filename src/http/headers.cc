#include "http/headers.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"

namespace once::http {
namespace {

using std::string_view;

constexpr std::size_t kMaxKeySize = 255;

bool IsPrintable(char c) { return c >= ' ' && c <= '~'; }

// A comma is refused because a proxy joins two headers with one.
bool MayBeBare(char c) { return IsPrintable(c) && c != ' ' && c != '"' && c != ','; }

// Each of these removes what it reads from the front of `text`. RFC 8941 has the grammar.

bool Take(string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

// Takes characters that are of a `kind` or among `others`, and returns how many.
std::size_t TakeRun(string_view& text, bool (*kind)(unsigned char), string_view others = {}) {
  const auto fits = [&](char c) { return kind(c) || others.find(c) != string_view::npos; };
  const std::size_t size = std::ranges::find_if_not(text, fits) - text.begin();
  text.remove_prefix(size);
  return size;
}

std::optional<std::string> TakeString(string_view& text) {
  if (!Take(text, '"')) return std::nullopt;
  std::string content;
  while (!Take(text, '"')) {
    const bool escaped = Take(text, '\\');
    if (text.empty()) return std::nullopt;
    const char c = text.front();
    if (escaped ? c != '"' && c != '\\' : !IsPrintable(c)) return std::nullopt;
    content += c;
    text.remove_prefix(1);
  }
  return content;
}

bool TakeNumber(string_view& text) {
  Take(text, '-');
  const std::size_t whole = TakeRun(text, absl::ascii_isdigit);
  if (!Take(text, '.')) return whole >= 1 && whole <= 15;
  const std::size_t fraction = TakeRun(text, absl::ascii_isdigit);
  return whole >= 1 && whole <= 12 && fraction >= 1 && fraction <= 3;
}

bool TakeBareItem(string_view& text) {
  if (text.starts_with('"')) return TakeString(text).has_value();
  if (Take(text, '?')) return Take(text, '0') || Take(text, '1');
  if (Take(text, ':')) {
    TakeRun(text, absl::ascii_isalnum, "+/=");
    return Take(text, ':');
  }
  if (TakeRun(text, absl::ascii_isalpha, "*") == 0) return TakeNumber(text);
  TakeRun(text, absl::ascii_isalnum, "!#$%&'*+-.^_`|~:/");
  return true;
}

bool AreParameters(string_view text) {
  while (Take(text, ';')) {
    while (Take(text, ' ')) {
    }
    if (TakeRun(text, absl::ascii_islower, "*") == 0) return false;
    TakeRun(text, absl::ascii_islower, "0123456789_-.*");
    if (Take(text, '=') && !TakeBareItem(text)) return false;
  }
  return text.empty();
}

}  // namespace

std::optional<std::string> ParseKeyHeader(string_view value) {
  value = Trim(value);
  std::optional<std::string> key;
  if (value.starts_with('"')) {
    key = TakeString(value);
    if (!AreParameters(value)) key.reset();
  } else if (std::ranges::all_of(value, [](char c) { return MayBeBare(c); })) {
    key.emplace(value);
  }
  if (key && (key->empty() || key->size() > kMaxKeySize)) key.reset();
  return key;
}

}  // namespace once::http
