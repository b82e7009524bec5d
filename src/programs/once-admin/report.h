// What a command prints: lines for a terminal, or one JSON object. Both are printable ASCII,
// whatever bytes the store's users chose.

#ifndef ONCE_PROGRAMS_ONCE_ADMIN_REPORT_H_
#define ONCE_PROGRAMS_ONCE_ADMIN_REPORT_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace once::admin {

// Something to print, in both forms.
struct Value {
  static Value Number(std::int64_t number);
  static Value Bytes(std::int64_t bytes);
  static Value Flag(bool flag);
  static Value Time(std::chrono::sys_time<std::chrono::milliseconds> time);
  // A user's text. A terminal gets it in quotes, with the escapes that --escaped reads.
  static Value Quoted(std::string_view text);
  // The program's own words, which may name a path.
  static Value Words(std::string_view text);

  std::string text;
  std::string json;
};

struct Field {
  std::string_view name;
  Value value;
};
using Row = std::vector<Field>;

// Prints as it goes, so a long list takes no memory.
class Report {
 public:
  explicit Report(bool json) : json_(json) {}

  void Add(std::string_view name, const Value& value);
  // A sentence for the operator. A terminal gets it without its name.
  void Say(std::string_view name, std::string_view sentence);
  // The rows that follow belong to this list, until anything else is added.
  void BeginList(std::string_view name);
  void AddRow(const Row& row);
  // Ends the output. Throws `Failure` if any of it could not be written.
  void Finish();

 private:
  void BeginMember(std::string_view name);

  const bool json_;
  bool begun_ = false;
  bool in_list_ = false;
  bool has_rows_ = false;
};

}  // namespace once::admin

#endif  // ONCE_PROGRAMS_ONCE_ADMIN_REPORT_H_
