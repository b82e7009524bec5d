#include "resp/arguments.h"

#include <charconv>
#include <system_error>

namespace once::resp {

std::string WrongArity(std::string_view command_name) {
  return Join({"ERR wrong number of arguments for '", command_name, "' command"});
}

std::string Join(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text.append(part);
  return text;
}

std::string_view Excerpt(std::string_view word, size_t most_bytes) {
  word = word.substr(0, most_bytes);
  return word.substr(0, word.find('\0'));
}

std::optional<int64_t> ParseInteger(std::string_view word) {
  if (word.size() > 1 && (word[0] == '0' || word.starts_with("-0"))) return std::nullopt;
  int64_t number = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace once::resp
