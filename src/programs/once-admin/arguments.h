// The command line.

#ifndef ONCE_PROGRAMS_ONCE_ADMIN_ARGUMENTS_H_
#define ONCE_PROGRAMS_ONCE_ADMIN_ARGUMENTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace once::admin {

struct Arguments {
  // Throws `Failure` for a flag that no command has, or that lacks its value.
  static Arguments Parse(std::span<char*> words);

  [[nodiscard]] bool Has(std::string_view flag) const { return flags.contains(flag); }
  // Throws `Failure` if the flag was given twice.
  [[nodiscard]] std::optional<std::string> Value(std::string_view flag) const;
  [[nodiscard]] std::int64_t Number(std::string_view flag, std::int64_t otherwise) const;
  // The bytes that a word stands for, which depends on --escaped.
  [[nodiscard]] std::string Text(const std::string& word) const;

  std::string store;
  std::string command;
  std::vector<std::string> operands;
  std::multimap<std::string, std::string, std::less<>> flags;
};

// Throws `Failure` unless the word is a number of zero or more.
std::int64_t ParseCount(std::string_view name, std::string_view word);

}  // namespace once::admin

#endif  // ONCE_PROGRAMS_ONCE_ADMIN_ARGUMENTS_H_
