#include "programs/once-admin/report.h"

#include <openssl/asn1.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "programs/once-admin/failure.h"
#include "remote/text.h"

namespace once::admin {
namespace {

// Takes one character from the front. A byte that is not UTF-8 becomes U+DC00 plus that byte, as in
// Python's "surrogateescape", so that nothing is lost.
unsigned long TakeCharacter(std::string_view& text) {
  const auto* const bytes = reinterpret_cast<const unsigned char*>(text.data());
  unsigned long code = 0;
  const int size = UTF8_getc(bytes, static_cast<int>(std::min<std::size_t>(text.size(), 4)), &code);
  text.remove_prefix(std::max(size, 1));
  return size > 0 ? code : 0xdc00 + bytes[0];
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const unsigned long code = TakeCharacter(text);
    if (code == '"' || code == '\\') json += '\\';
    if (code >= ' ' && code <= '~') {
      json += static_cast<char>(code);
    } else if (code <= 0xffff) {
      absl::StrAppendFormat(&json, "\\u%04x", code);
    } else {
      absl::StrAppendFormat(&json, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + code % 0x400);
    }
  }
  return json + '"';
}

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

}  // namespace

Value Value::Number(std::int64_t number) {
  return {std::to_string(number), std::to_string(number)};
}

Value Value::Bytes(std::int64_t bytes) {
  Value value = Number(bytes);
  auto scaled = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB", "GiB", "TiB"}) {
    if (scaled < 1024) break;
    scaled /= 1024;
    value.text = absl::StrFormat("%.1f%s", scaled, unit);
  }
  return value;
}

Value Value::Flag(bool flag) { return {flag ? "yes" : "no", flag ? "true" : "false"}; }

Value Value::Time(std::chrono::sys_time<std::chrono::milliseconds> time) {
  const absl::Time moment = absl::FromUnixMillis(time.time_since_epoch().count());
  return Words(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", moment, absl::UTCTimeZone()));
}

Value Value::Quoted(std::string_view text) {
  return {'"' + absl::CHexEscape(remote::Piece(text)) + '"', JsonString(text)};
}

Value Value::Words(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    shown += absl::ascii_isprint(c) ? std::string(1, c) : absl::CHexEscape({&c, 1});
  }
  return {shown, JsonString(text)};
}

void Report::BeginMember(std::string_view name) {
  if (std::exchange(in_list_, false)) Print("]");
  Print(std::exchange(begun_, true) ? ",\n " : "{");
  Print(JsonString(name) + ": ");
}

void Report::Add(std::string_view name, const Value& value) {
  if (!json_) {
    absl::PrintF("%-23s %s\n", std::string(name) + ":", value.text);
    return;
  }
  BeginMember(name);
  Print(value.json);
}

void Report::Say(std::string_view name, std::string_view sentence) {
  const Value value = Value::Words(sentence);
  json_ ? Add(name, value) : Print(value.text + "\n");
}

void Report::BeginList(std::string_view name) {
  if (!json_) return;
  BeginMember(name);
  Print("[");
  in_list_ = true;
  has_rows_ = false;
}

void Report::AddRow(const Row& row) {
  std::string line;
  for (const auto& [name, value] : row) {
    if (!line.empty()) line += json_ ? ", " : " ";
    line += json_ ? JsonString(name) + ": " + value.json : std::string(name) + "=" + value.text;
  }
  if (!json_) return Print(line + "\n");
  Print((std::exchange(has_rows_, true) ? ",\n  {" : "\n  {") + line + "}");
}

void Report::Finish() {
  if (begun_) Print(in_list_ ? "]}\n" : "}\n");
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Failure("cannot write the output");
}

}  // namespace once::admin
