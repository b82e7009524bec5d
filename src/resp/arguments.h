// Reads a command's arguments as Redis does, and has Redis's errors for bad ones.

#ifndef ONCE_RESP_ARGUMENTS_H_
#define ONCE_RESP_ARGUMENTS_H_

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace once::resp {

using Args = std::span<const std::string_view>;

inline constexpr std::string_view kSyntaxError = "ERR syntax error";
inline constexpr std::string_view kNotAnInteger = "ERR value is not an integer or out of range";
inline constexpr std::string_view kWrongType =
    "WRONGTYPE Operation against a key holding the wrong kind of value";
inline constexpr std::string_view kOverflow = "ERR increment or decrement would overflow";
inline constexpr std::string_view kTransactionTooLarge = "ERR transaction is too large";

inline std::string Join(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text.append(part);
  return text;
}

inline std::string WrongArity(std::string_view command_name) {
  return Join({"ERR wrong number of arguments for '", command_name, "' command"});
}

// For a subcommand that has optional arguments, and is given too many.
inline std::string WrongSubcommandArity(std::string_view word, std::string_view command_name) {
  return Join({"ERR unknown subcommand or wrong number of arguments for '", word, "'. Try ",
               command_name, " HELP."});
}

// The part of a client's word that an error quotes. As in Redis, it stops at a zero byte.
inline std::string_view Excerpt(std::string_view word, size_t most_bytes = 128) {
  word = word.substr(0, most_bytes);
  return word.substr(0, word.find('\0'));
}

constexpr char ToLower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; }

// Whether `word` is `lower_case` in any letter case.
constexpr bool Is(std::string_view word, std::string_view lower_case) {
  if (word.size() != lower_case.size()) return false;
  for (size_t i = 0; i < word.size(); ++i) {
    if (ToLower(word[i]) != lower_case[i]) return false;
  }
  return true;
}

// Accepts only the one way to write each number: no plus sign, space, leading zero or "-0".
[[gnu::always_inline]] inline std::optional<int64_t> ParseInteger(std::string_view word) {
  if (word.size() > 1 && (word[0] == '0' || word.starts_with("-0"))) return std::nullopt;
  int64_t number = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace once::resp

#endif  // ONCE_RESP_ARGUMENTS_H_
