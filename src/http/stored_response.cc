#include "http/stored_response.h"

#include <algorithm>
#include <charconv>

#include "http/headers.h"

namespace once::http {
namespace {

using std::string_view;

string_view TakeLine(string_view& text) {
  string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace

bool IsReplayed(string_view name, string_view value, const Policy& policy, bool omits_body) {
  // A client would try to parse the missing body as these say.
  constexpr string_view kAboutTheBody = "Content-";
  if (omits_body && SameName(name.substr(0, kAboutTheBody.size()), kAboutTheBody)) return false;
  // A control character in a value could start another header.
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
  const auto is_name = [name](string_view listed) { return SameName(listed, name); };
  return std::ranges::any_of(policy.replayed_headers, is_name) &&
         std::ranges::none_of(value, is_control);
}

std::optional<Response> DecodeResponse(string_view stored, const Policy& policy) {
  Response response;
  const string_view status = Trim(TakeLine(stored));
  const auto [end, error] = std::from_chars(status.begin(), status.end(), response.status);
  if (error != std::errc() || end != status.end() || response.status < 200 ||
      response.status > 599) {
    return std::nullopt;
  }
  for (string_view line = TakeLine(stored); !line.empty(); line = TakeLine(stored)) {
    const std::size_t colon = line.find(':');
    if (colon == string_view::npos) return std::nullopt;
    const string_view name = line.substr(0, colon);
    const string_view value = Trim(line.substr(colon + 1));
    if (IsReplayed(name, value, policy) || (name == kBodyOmitted && value == "true")) {
      response.headers.emplace_back(name, value);
    }
  }
  response.body = stored;
  return response;
}

}  // namespace once::http
