#include "resp/script/matcher.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"

namespace once::resp::script {
namespace {

std::optional<bool> InLowerCaseClass(char name, unsigned char c) {
  switch (name) {
    case 'a':
      return absl::ascii_isalpha(c);
    case 'c':
      return absl::ascii_iscntrl(c);
    case 'd':
      return absl::ascii_isdigit(c);
    case 'l':
      return absl::ascii_islower(c);
    case 'p':
      return absl::ascii_ispunct(c);
    case 's':
      return absl::ascii_isspace(c);
    case 'u':
      return absl::ascii_isupper(c);
    case 'w':
      return absl::ascii_isalnum(c);
    case 'x':
      return absl::ascii_isxdigit(c);
    case 'z':
      return c == 0;
    default:
      return std::nullopt;
  }
}

// `name` is what follows '%'. A capital is the complement; what names no class is a literal.
bool InClass(unsigned char name, unsigned char c) {
  const std::optional<bool> member = InLowerCaseClass(absl::ascii_tolower(name), c);
  return member ? *member != absl::ascii_isupper(name) : name == c;
}

// `set` includes its brackets.
bool InSet(std::string_view set, unsigned char c) {
  const auto byte = [set](size_t i) { return static_cast<unsigned char>(set[i]); };
  const bool complement = set[1] == '^';
  const size_t end = set.size() - 1;
  for (size_t i = complement ? 2 : 1; i < end; ++i) {
    bool member = byte(i) == c;
    if (set[i] == '%') {
      member = InClass(byte(++i), c);
    } else if (i + 2 < end && set[i + 1] == '-') {
      member = byte(i) <= c && c <= byte(i + 2);
      i += 2;
    }
    if (member) return !complement;
  }
  return complement;
}

}  // namespace

bool Matcher::MatchAt(size_t start) {
  start_ = start;
  capture_count_ = 0;
  return Match(start, 0);
}

bool Matcher::Match(size_t at, size_t item) {
  budget_.Spend(lua_, 1);
  while (item < pattern_.size()) {
    const std::string_view rest = pattern_.substr(item);
    if (rest[0] == '(') return OpenCapture(at, item + 1);
    if (rest[0] == ')') return CloseCapture(at, item + 1);
    if (rest == "$") {
      if (at != subject_.size()) return false;
      break;
    }
    if (rest.starts_with("%b")) {
      if (!SkipBalanced(at, item)) return false;
    } else if (rest.starts_with("%f")) {
      if (!SkipFrontier(at, item)) return false;
    } else if (rest[0] == '%' && rest.size() > 1 && rest[1] >= '0' && rest[1] <= '9') {
      if (!SkipBackReference(at, item)) return false;
    } else {
      const std::string_view single = SingleAt(item);
      item += single.size();
      const char repeat = item < pattern_.size() ? pattern_[item] : '\0';
      if (repeat == '?' || repeat == '*' || repeat == '+' || repeat == '-') {
        return MatchRepeated(at, single, repeat, item + 1);
      }
      if (!Accepts(single, at++)) return false;
    }
  }
  end_ = at;
  return true;
}

bool Matcher::MatchRepeated(size_t at, std::string_view single, char repeat, size_t next_item) {
  if (repeat == '-') {
    while (!Match(at, next_item)) {
      if (!Accepts(single, at++)) return false;
    }
    return true;
  }
  size_t count = 0;
  while (!(repeat == '?' && count == 1) && Accepts(single, at + count)) ++count;
  for (; count > 0; --count) {
    if (Match(at + count, next_item)) return true;
  }
  return repeat != '+' && Match(at, next_item);
}

bool Matcher::OpenCapture(size_t at, size_t item) {
  if (capture_count_ == captures_.size()) Raise(lua_, "too many captures");
  const bool position = pattern_.substr(item).starts_with(')');
  captures_[capture_count_++] = {position ? Capture::kPosition : Capture::kOpen, at, at};
  if (Match(at, position ? item + 1 : item)) return true;
  --capture_count_;
  return false;
}

bool Matcher::CloseCapture(size_t at, size_t item) {
  for (size_t i = capture_count_; i-- > 0;) {
    Capture& capture = captures_[i];
    if (capture.kind != Capture::kOpen) continue;
    capture = {Capture::kClosed, capture.start, at};
    if (Match(at, item)) return true;
    capture.kind = Capture::kOpen;
    return false;
  }
  Raise(lua_, "invalid pattern capture");
}

bool Matcher::SkipBalanced(size_t& at, size_t& item) {
  if (item + 4 > pattern_.size()) Raise(lua_, "unbalanced pattern");
  const char open = pattern_[item + 2];
  const char close = pattern_[item + 3];
  item += 4;
  if (at == subject_.size() || subject_[at++] != open) return false;
  for (size_t depth = 1; at < subject_.size();) {
    budget_.Spend(lua_, 1);
    const char c = subject_[at++];
    if (c == close) {
      if (--depth == 0) return true;
    } else if (c == open) {
      ++depth;
    }
  }
  return false;
}

bool Matcher::SkipFrontier(size_t at, size_t& item) {
  item += 2;
  if (!pattern_.substr(item).starts_with('[')) Raise(lua_, "missing '[' after '%f' in pattern");
  const std::string_view set = SingleAt(item);
  item += set.size();
  budget_.Spend(lua_, set.size());
  const char before = at == 0 ? '\0' : subject_[at - 1];
  const char after = at == subject_.size() ? '\0' : subject_[at];
  return !InSet(set, static_cast<unsigned char>(before)) &&
         InSet(set, static_cast<unsigned char>(after));
}

bool Matcher::SkipBackReference(size_t& at, size_t& item) {
  const auto index = static_cast<size_t>(pattern_[item + 1] - '1');
  item += 2;
  if (index >= capture_count_ || captures_[index].kind == Capture::kOpen) {
    Raise(lua_, "invalid capture index");
  }
  const auto [kind, start, end] = captures_[index];
  budget_.Spend(lua_, 1 + end - start);
  if (kind == Capture::kPosition) return false;
  if (!subject_.substr(at).starts_with(subject_.substr(start, end - start))) return false;
  at += end - start;
  return true;
}

std::string_view Matcher::SingleAt(size_t item) const {
  const std::string_view rest = pattern_.substr(item);
  if (rest == "%") Raise(lua_, "malformed pattern (ends with '%')");
  if (rest[0] != '[') return rest.substr(0, rest[0] == '%' ? 2 : 1);
  // The first member may be ']' itself.
  const size_t first = rest.starts_with("[^") ? 2 : 1;
  for (size_t i = first; i < rest.size(); i += rest[i] == '%' ? 2 : 1) {
    if (rest[i] == ']' && i > first) return rest.substr(0, i + 1);
  }
  Raise(lua_, "malformed pattern (missing ']')");
}

bool Matcher::Accepts(std::string_view single, size_t at) {
  budget_.Spend(lua_, single.size());
  if (at >= subject_.size()) return false;
  const auto c = static_cast<unsigned char>(subject_[at]);
  if (single[0] == '%') return InClass(static_cast<unsigned char>(single[1]), c);
  if (single[0] == '[') return InSet(single, c);
  return single[0] == '.' || single[0] == subject_[at];
}

void Matcher::PushCapture(size_t index) const {
  if (index == 0 && !has_captures()) return Push(lua_, text());
  if (index >= capture_count_) Raise(lua_, "invalid capture index");
  const auto [kind, start, end] = captures_[index];
  if (kind == Capture::kOpen) Raise(lua_, "unfinished capture");
  if (kind == Capture::kPosition) return lua_pushnumber(lua_, static_cast<double>(start + 1));
  Push(lua_, subject_.substr(start, end - start));
}

int Matcher::PushCaptures() const {
  const size_t count = std::max<size_t>(capture_count_, 1);
  luaL_checkstack(lua_, static_cast<int>(count), "too many captures");
  for (size_t i = 0; i < count; ++i) PushCapture(i);
  return static_cast<int>(count);
}

}  // namespace once::resp::script
