#include "http/stored_response.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/match.h"
#include "http/key_header.h"

namespace once::http {
namespace {

using std::string_view;

constexpr string_view kBodyOmitted = "Idempotent-Body-Omitted";

bool SameName(string_view left, string_view right) {
  return absl::EqualsIgnoreCase({left.data(), left.size()}, {right.data(), right.size()});
}

// A control character in a value could start another header.
bool IsReplayed(string_view name, string_view value, const Policy& policy) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
  const auto is_name = [name](string_view listed) { return SameName(listed, name); };
  return std::ranges::any_of(policy.replayed_headers, is_name) &&
         std::ranges::none_of(value, is_control);
}

string_view TakeLine(string_view& text) {
  string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace

std::string EncodeResponse(const Response& response, const Policy& policy) {
  constexpr std::size_t kUsualHeadSize = 128;
  const bool omitted = response.streamed || response.body.size() > policy.max_body_bytes;
  const string_view body = omitted ? string_view() : response.body;
  std::string stored;
  stored.reserve(kUsualHeadSize + body.size());
  stored.append(std::to_string(response.status)).append("\r\n");
  for (const auto& [name, value] : response.headers) {
    // A client would try to parse the missing body as these say.
    if (omitted && absl::StartsWithIgnoreCase(name, "Content-")) continue;
    if (!IsReplayed(name, value, policy)) continue;
    stored.append(name).append(": ").append(value).append("\r\n");
  }
  if (omitted) stored.append(kBodyOmitted).append(": true\r\n");
  stored.append("\r\n").append(body);
  return stored;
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
