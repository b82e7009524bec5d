#include "resp/arguments.h"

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

}  // namespace once::resp
