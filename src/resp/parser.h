// Splits a client's bytes into commands, in place.

#ifndef ONCE_RESP_PARSER_H_
#define ONCE_RESP_PARSER_H_

#include <cstddef>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "resp/settings.h"

namespace once::resp {

// The limits for a client that has yet to give the password, and for any inline command.
inline constexpr size_t kUnauthenticatedWords = 10;
inline constexpr size_t kUnauthenticatedWordBytes = size_t{16} << 10;
inline constexpr size_t kInlineBytes = size_t{64} << 10;

// Words point into the input, except the quoted words of inline commands.
struct Words {
  std::vector<std::string_view> views;
  std::forward_list<std::string> unquoted;
};

// Keeps no bytes, only how far it has checked an unfinished command, so the cost is linear however
// the input is split, and a length that a client announces reserves no memory.
class Parser {
 public:
  enum class Status {
    kCommand,     // Possibly of no words, like a blank line.
    kIncomplete,  // Call again with the same bytes and more.
    kError,       // The stream cannot be read further; see error().
    kHttp,        // A web page can make a browser send this, so nothing more may run.
  };
  struct Result {
    Status status;
    size_t used = 0;
  };

  explicit Parser(const Limits& limits) : limits_(limits) {}

  // Reads the command at the start of `input`. Only for kCommand, appends its words to `words`.
  Result Next(std::string_view input, bool authenticated, Words& words);

  // Forgets an unfinished command, so that the next input may start anywhere.
  void Restart() { checked_ = announced_ = 0; }

  // After kIncomplete within a word, the offset at which the client says that it ends. Else 0.
  size_t announced() const { return announced_; }

  // The error reply for the last kError.
  const std::string& error() const { return error_; }

 private:
  Result ReadArray(std::string_view input, bool authenticated, Words& words);
  Result ReadInline(std::string_view input, Words& words);
  Result Fail(std::string_view why);

  const Limits& limits_;
  // Of the unfinished command: the bytes found good, and the words that have yet to come.
  size_t checked_ = 0;
  size_t words_left_ = 0;
  size_t announced_ = 0;
  std::string error_;
};

// Appends the words of an inline command, with redis-cli's quotes and escapes. Returns false if a
// quote is not closed, or is closed in the middle of a word.
bool SplitInline(std::string_view line, Words& words);

}  // namespace once::resp

#endif  // ONCE_RESP_PARSER_H_
