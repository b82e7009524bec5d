#include "programs/once-server/values.h"

#include <charconv>
#include <limits>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace once::server {
namespace {

std::string OnlyValueInLowerCase(Values values) {
  return values.size() == 1 ? absl::AsciiStrToLower(values[0]) : "";
}

// Removes the leading digits of `text`, and returns their value.
std::optional<uint64_t> TakeDigits(std::string& text, int base) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc()) return std::nullopt;
  text.erase(0, static_cast<size_t>(end - text.data()));
  return number;
}

}  // namespace

Problem ReadText(Values values, std::string& text) {
  if (values.size() != 1) return "takes one value, in quotes if it has spaces";
  text = values[0];
  return std::nullopt;
}

Problem ReadYesNo(Values values, bool& yes) {
  const std::string word = OnlyValueInLowerCase(values);
  if (word != "yes" && word != "no") return "takes yes or no";
  yes = word == "yes";
  return std::nullopt;
}

Problem ReadInteger(Values values, uint64_t min, uint64_t max, uint64_t& number, int base) {
  std::string text = OnlyValueInLowerCase(values);
  const std::optional<uint64_t> digits = TakeDigits(text, base);
  if (!digits || !text.empty() || *digits < min || *digits > max) {
    if (base == 8) return "takes an octal mode such as 660";
    return absl::StrCat("takes a whole number from ", min, " to ", max);
  }
  number = *digits;
  return std::nullopt;
}

Problem ReadSize(Values values, size_t& bytes) {
  constexpr std::pair<std::string_view, size_t> kUnits[] = {
      {"", 1},          {"b", 1},        {"k", 1000},          {"kb", 1 << 10},
      {"m", 1'000'000}, {"mb", 1 << 20}, {"g", 1'000'000'000}, {"gb", 1 << 30}};
  // Far from overflow, so that sizes can be added.
  constexpr size_t kMaxBytes = std::numeric_limits<size_t>::max() / 16;
  std::string text = OnlyValueInLowerCase(values);
  const std::optional<uint64_t> digits = TakeDigits(text, 10);
  for (const auto& [unit, factor] : kUnits) {
    if (!digits || text != unit || *digits > kMaxBytes / factor) continue;
    bytes = *digits * factor;
    return std::nullopt;
  }
  return "takes a size such as 1048576, 512kb, 256mb or 2gb";
}

Problem ReadPort(Values values, std::optional<uint16_t>& port) {
  Problem problem = ReadNumber(values, 0, std::numeric_limits<uint16_t>::max(), port);
  if (!problem && port == 0) port.reset();
  return problem;
}

std::vector<std::string> Words(Values values) {
  std::vector<std::string> words;
  for (const std::string& value : values) {
    for (absl::string_view word : absl::StrSplit(value, ' ', absl::SkipEmpty())) {
      words.emplace_back(word);
    }
  }
  return words;
}

}  // namespace once::server
