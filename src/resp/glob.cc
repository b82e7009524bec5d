#include "resp/glob.h"

#include <algorithm>
#include <optional>

namespace once::resp {
namespace {

unsigned char Take(std::string_view& text) {
  const char c = text[0];
  text.remove_prefix(1);
  return static_cast<unsigned char>(c);
}

// Takes what follows a '['. As in Redis, the end of the pattern also closes the class.
bool TakeClass(std::string_view& pattern, unsigned char c) {
  const bool negated = pattern.starts_with('^');
  if (negated) Take(pattern);
  bool found = false;
  while (!pattern.empty()) {
    const unsigned char first = Take(pattern);
    if (first == ']') break;
    if (first == '\\' && !pattern.empty()) {
      found |= Take(pattern) == c;
    } else if (pattern.size() >= 2 && pattern[0] == '-') {
      Take(pattern);
      const unsigned char last = Take(pattern);
      found |= std::min(first, last) <= c && c <= std::max(first, last);
    } else {
      found |= first == c;
    }
  }
  return found != negated;
}

// Takes the part of `pattern` that stands for one byte, and says whether `c` is such a byte.
bool TakeOne(std::string_view& pattern, unsigned char c) {
  const unsigned char first = Take(pattern);
  if (first == '?') return true;
  if (first == '[') return TakeClass(pattern, c);
  return (first == '\\' && !pattern.empty() ? Take(pattern) : first) == c;
}

}  // namespace

bool GlobMatches(std::string_view pattern, std::string_view text) {
  // Only the last star ever needs to take more, so one place to go back to is enough.
  std::optional<std::string_view> after_star;
  std::string_view text_at_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      Take(pattern);
      if (pattern.empty()) return true;
      after_star = pattern;
      text_at_star = text;
    } else if (pattern.empty() || !TakeOne(pattern, Take(text))) {
      if (!after_star) return false;
      Take(text_at_star);
      pattern = *after_star;
      text = text_at_star;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace once::resp
