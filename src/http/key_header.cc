#include "http/key_header.h"

#include <algorithm>
#include <cstddef>

#include "http/header_text.h"

namespace once::http {
namespace {

constexpr std::size_t kMaxKeySize = 255;

bool IsPrintable(char c) { return c >= ' ' && c <= '~'; }

// A comma is what a proxy leaves of two headers.
bool MayBeBare(char c) { return IsPrintable(c) && c != ' ' && c != '"' && c != ','; }

std::optional<std::string> Unescape(std::string_view text) {
  std::string key;
  bool escaped = false;
  for (const char c : text) {
    const bool special = c == '"' || c == '\\';
    if (!IsPrintable(c) || (escaped ? !special : c == '"')) return std::nullopt;
    escaped = !escaped && c == '\\';
    if (!escaped) key += c;
  }
  if (escaped) return std::nullopt;
  return key;
}

}  // namespace

std::optional<std::string> ParseKeyHeader(std::string_view value) {
  value = Trim(value);
  std::optional<std::string> key;
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    key = Unescape(value.substr(1, value.size() - 2));
  } else if (std::ranges::all_of(value, [](char c) { return MayBeBare(c); })) {
    key.emplace(value);
  }
  if (key && (key->empty() || key->size() > kMaxKeySize)) key.reset();
  return key;
}

}  // namespace once::http
