#include "http/form.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <span>

#include "http/headers.h"

namespace once::http {
namespace {

using std::string_view;

constexpr std::size_t kMostValues = 2;
constexpr std::size_t kMaxBoundarySize = 70;  // RFC 2046, 5.1.1.

// Removes `text` up to and including `separator`, and returns what came before that. If there is no
// separator, it returns nothing and removes nothing.
std::optional<string_view> TakeUntil(string_view& text, string_view separator) {
  if (text.empty()) return std::nullopt;
  // Unlike `string_view::find`, `memmem` stays fast on a text that is full of near matches.
  const void* const found = memmem(text.data(), text.size(), separator.data(), separator.size());
  if (found == nullptr) return std::nullopt;
  const string_view before(text.data(), static_cast<const char*>(found));
  text.remove_prefix(before.size() + separator.size());
  return before;
}

// The same, except that the end of `text` also ends an item.
string_view TakeItem(string_view& text, char separator) {
  const string_view item = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(item.size() + 1, text.size()));
  return item;
}

// Takes a parameter's value, and the semicolon after it. Escapes in a quoted value are kept.
string_view TakeParameterValue(string_view& text) {
  text = Trim(text);
  if (!text.starts_with('"')) return Trim(TakeItem(text, ';'));
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  const string_view value = text.substr(1, end - 1);
  text.remove_prefix(std::min(end, text.size()));
  TakeItem(text, ';');
  return value;
}

// A header's value such as `form-data; name="a"`.
class Parameterized {
 public:
  explicit Parameterized(string_view value) : rest_(value), type_(Trim(TakeItem(rest_, ';'))) {}

  [[nodiscard]] bool Is(string_view type) const { return SameName(type_, type); }

  [[nodiscard]] std::optional<string_view> Parameter(string_view wanted) const {
    for (string_view rest = rest_; !rest.empty();) {
      const string_view name = Trim(TakeItem(rest, '='));
      const string_view value = TakeParameterValue(rest);
      if (SameName(name, wanted)) return value;
    }
    return std::nullopt;
  }

 private:
  string_view rest_;
  string_view type_;
};

// `text` is a part's header lines, an empty line, and its content.
std::optional<Part> ParsePart(string_view text) {
  Part part;
  std::optional<string_view> name;
  std::optional<string_view> line;
  while ((line = TakeUntil(text, "\r\n")) && !line->empty()) {
    const string_view header = TakeItem(*line, ':');
    if (SameName(header, "Content-Type")) part.content_type = Trim(*line);
    if (!SameName(header, "Content-Disposition")) continue;
    const Parameterized disposition(*line);
    name = disposition.Parameter("name");
    part.filename =
        disposition.Parameter("filename").value_or(disposition.Parameter("filename*").value_or(""));
  }
  // A part with no content may also lack the empty line.
  if (!name || (!line && !text.empty())) return std::nullopt;
  part.name = *name;
  part.content = text;
  return part;
}

std::string DecodeUrlEncoded(string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const string_view digits = text[i] == '%' ? text.substr(i + 1, 2) : "";
    unsigned char byte = text[i] == '+' ? ' ' : text[i];
    if (unsigned char escaped = 0;
        digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), escaped, 16).ptr == digits.end()) {
      byte = escaped;
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::vector<std::string> UrlEncodedValues(string_view body, string_view name) {
  std::vector<std::string> values;
  while (!body.empty() && values.size() < kMostValues) {
    string_view field = TakeItem(body, '&');
    if (DecodeUrlEncoded(TakeItem(field, '=')) == name) values.push_back(DecodeUrlEncoded(field));
  }
  return values;
}

std::vector<std::string> PartValues(std::span<const Part> parts, string_view name) {
  std::vector<std::string> values;
  for (const Part& part : parts) {
    if (part.name == name && part.filename.empty()) values.emplace_back(part.content);
    if (values.size() == kMostValues) break;
  }
  return values;
}

}  // namespace

std::optional<std::vector<Part>> ParseMultipart(const Incoming& request) {
  if (request.content_type.empty() || request.body.size() != 1) return std::nullopt;
  const Parameterized type(request.content_type);
  if (!type.Is("multipart/form-data")) return std::nullopt;
  const string_view boundary = type.Parameter("boundary").value_or("");
  if (boundary.empty() || boundary.size() > kMaxBoundarySize) return std::nullopt;

  const std::string delimiter = "\r\n--" + std::string(boundary);
  const string_view first = string_view(delimiter).substr(2);
  string_view text = request.body.front();
  if (text.starts_with(first)) {
    text.remove_prefix(first.size());
  } else if (!TakeUntil(text, delimiter)) {  // This skips a preamble.
    return std::nullopt;
  }

  std::vector<Part> parts;
  while (!text.starts_with("--")) {
    const std::optional<string_view> padding = TakeUntil(text, "\r\n");
    if (!padding || !Trim(*padding).empty()) return std::nullopt;
    const std::optional<string_view> encoded = TakeUntil(text, delimiter);
    const std::optional<Part> part = encoded ? ParsePart(*encoded) : std::nullopt;
    if (!part) return std::nullopt;
    parts.push_back(*part);
  }
  return parts;
}

std::vector<std::string> FieldValues(const Incoming& request, string_view name) {
  if (!request.parts.empty()) return PartValues(request.parts, name);
  if (const auto parts = ParseMultipart(request)) return PartValues(*parts, name);
  if (request.body.size() == 1 &&
      Parameterized(request.content_type).Is("application/x-www-form-urlencoded")) {
    return UrlEncodedValues(request.body.front(), name);
  }
  return {};
}

}  // namespace once::http
