// Reads the values of a directive, spelled as in redis.conf.

#ifndef ONCE_PROGRAMS_SERVER_VALUES_H_
#define ONCE_PROGRAMS_SERVER_VALUES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace once::server {

using Values = std::span<const std::string>;

// What is wrong, if anything. It never quotes a value, since that may be a password.
using Problem = std::optional<std::string>;

// Each of these takes exactly one value, and leaves its result alone if there is a problem.
Problem ReadText(Values values, std::string& text);
Problem ReadYesNo(Values values, bool& yes);
Problem ReadInteger(Values values, uint64_t min, uint64_t max, uint64_t& number, int base = 10);
// 1k is 1000 bytes and 1kb is 1024; likewise m and g.
Problem ReadSize(Values values, size_t& bytes);
// 0 means not to listen.
Problem ReadPort(Values values, std::optional<uint16_t>& port);

// For a count or a std::chrono duration.
template <typename T>
Problem ReadNumber(Values values, uint64_t min, uint64_t max, T& result, int base = 10) {
  uint64_t number = 0;
  Problem problem = ReadInteger(values, min, max, number, base);
  if (!problem) result = static_cast<T>(number);
  return problem;
}

// The words of all the values, since `--bind "a b"` means the same as `--bind a b`.
std::vector<std::string> Words(Values values);

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_VALUES_H_
