// Lua 5.1's patterns. LuaJIT's own matcher can backtrack for years and cannot be interrupted.

#ifndef ONCE_RESP_SCRIPT_MATCHER_H_
#define ONCE_RESP_SCRIPT_MATCHER_H_

#include <array>
#include <cstddef>
#include <string_view>

#include "resp/script/budget.h"

namespace once::resp::script {

// Raises for a malformed pattern, and when the script's budget is spent.
class Matcher {
 public:
  // A leading '^' is an ordinary character here: anchoring is the caller's business.
  Matcher(lua_State* lua, std::string_view subject, std::string_view pattern)
      : lua_(lua), budget_(Budget::Of(lua)), subject_(subject), pattern_(pattern) {}

  // Whether the pattern matches at exactly `start`. The rest is about the last match.
  bool MatchAt(size_t start);
  size_t end() const { return end_; }
  std::string_view text() const { return subject_.substr(start_, end_ - start_); }

  // A pattern without captures has the whole match as its capture 0.
  void PushCapture(size_t index) const;
  // Returns how many it pushed.
  int PushCaptures() const;
  bool has_captures() const { return capture_count_ > 0; }

 private:
  struct Capture {
    enum Kind { kOpen, kClosed, kPosition } kind;
    size_t start;
    size_t end;
  };

  // `at` is an offset in the subject, and `item` one in the pattern. Each of these matches all the
  // rest of the pattern, and sets end_.
  bool Match(size_t at, size_t item);
  bool MatchRepeated(size_t at, std::string_view single, char repeat, size_t next_item);
  bool OpenCapture(size_t at, size_t item);
  bool CloseCapture(size_t at, size_t item);

  // These match one item that starts with '%', and move both offsets past it.
  bool SkipBalanced(size_t& at, size_t& item);
  bool SkipFrontier(size_t at, size_t& item);
  bool SkipBackReference(size_t& at, size_t& item);

  // The item that stands for one character: a literal, '.', a class or a set.
  std::string_view SingleAt(size_t item) const;
  bool Accepts(std::string_view single, size_t at);

  lua_State* const lua_;
  Budget& budget_;
  const std::string_view subject_;
  const std::string_view pattern_;
  size_t start_ = 0;
  size_t end_ = 0;
  size_t capture_count_ = 0;
  std::array<Capture, LUA_MAXCAPTURES> captures_;
};

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_MATCHER_H_
