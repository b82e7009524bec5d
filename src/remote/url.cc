#include "remote/url.h"

#include <sys/un.h>

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "remote/text.h"

namespace once::remote {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

struct Scheme {
  const char* prefix;
  bool native = false;
  bool tls = false;
  bool unix_socket = false;
};
constexpr std::array<Scheme, 5> kSchemes = {{
    {.prefix = "once://", .native = true},
    {.prefix = "onces://", .native = true, .tls = true},
    {.prefix = "once+unix://", .native = true, .unix_socket = true},
    {.prefix = "redis://"},
    {.prefix = "rediss://", .tls = true},
}};

absl::Status BadUrl(const char* problem) {
  return absl::InvalidArgumentError(
      absl::StrCat("the URL ", problem,
                   "; the forms are once://[user:password@]host:port, once+unix:///path and "
                   "redis://[user:password@]host:port[/db]"));
}

std::optional<std::string> PercentDecode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = text.find('%'); at != kNone; at = text.find('%')) {
    const std::string_view digits = text.substr(at + 1, 2);
    const std::optional<std::uint8_t> byte = ParseNumber<std::uint8_t>(digits, 16);
    if (digits.size() != 2 || !byte) return std::nullopt;
    decoded.append(text.substr(0, at)).push_back(static_cast<char>(*byte));
    text.remove_prefix(at + 3);
  }
  return decoded.append(text);
}

absl::Status ParseLogin(std::string_view text, Url& url) {
  // Text with no colon is a password, as it is for redis-cli.
  const std::size_t colon = text.find(':');
  const auto user = PercentDecode(colon == kNone ? "" : text.substr(0, colon));
  const auto password = PercentDecode(colon == kNone ? text : text.substr(colon + 1));
  if (!user || !password) return BadUrl("has a % in its login that should be written %25");
  url.user = *user;
  url.password = *password;
  return absl::OkStatus();
}

absl::Status ParseAddress(std::string_view text, Address& address) {
  const bool ipv6 = text.starts_with('[');
  const std::size_t end = ipv6 ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == kNone) return BadUrl("has a [ with no ]");
  address.host = ipv6 ? text.substr(1, end - 1) : text.substr(0, end);
  const auto fits = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view(".-_:%").find(c) != kNone;
  };
  if (address.host.empty() || !std::ranges::all_of(address.host, fits)) {
    return BadUrl("has no valid host");
  }
  text.remove_prefix(end + (ipv6 ? 1 : 0));
  if (text.empty()) return absl::OkStatus();
  address.port = text.front() == ':' ? ParseNumber<std::uint16_t>(text.substr(1)).value_or(0) : 0;
  return address.port != 0 ? absl::OkStatus() : BadUrl("has a port that is not from 1 to 65535");
}

absl::Status ParsePath(std::string_view text, Address& address) {
  const std::optional<std::string> path = PercentDecode(text);
  if (!path) return BadUrl("has a % in its path that should be written %25");
  if (path->size() < 2 || path->front() != '/' || path->find('\0') != kNone) {
    return BadUrl("has no absolute path of a socket");
  }
  if (path->size() >= sizeof(sockaddr_un::sun_path)) return BadUrl("has a path over 107 bytes");
  address.path = *path;
  return absl::OkStatus();
}

// Reads host[:port][/db].
absl::Status ParseServer(std::string_view text, Url& url) {
  const std::size_t slash = text.find('/');
  if (absl::Status status = ParseAddress(text.substr(0, slash), url.address); !status.ok()) {
    return status;
  }
  if (slash == kNone || slash + 1 == text.size()) return absl::OkStatus();
  if (url.native) return BadUrl("may name a database only if it starts with redis://");
  const auto database = ParseNumber<std::uint32_t>(text.substr(slash + 1));
  if (!database) return BadUrl("has a database that is not a number");
  url.database = *database;
  return absl::OkStatus();
}

// Where the login ends, if there is one. A password may hold @ and / unescaped, and so may a path.
std::size_t FindEndOfLogin(std::string_view text, const Scheme& scheme) {
  if (!scheme.unix_socket) return text.rfind('@');
  return text.starts_with('/') ? kNone : text.rfind("@/");
}

}  // namespace

std::string Address::ToString() const {
  if (!path.empty()) return path;
  return host.find(':') == kNone ? absl::StrCat(host, ":", port)
                                 : absl::StrCat("[", host, "]:", port);
}

absl::StatusOr<Url> ParseUrl(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(Piece(text));
  const auto* const scheme = std::ranges::find_if(kSchemes, [&](const Scheme& candidate) {
    return absl::StartsWithIgnoreCase(trimmed, candidate.prefix);
  });
  if (scheme == kSchemes.end()) {
    return BadUrl("must start with once://, onces://, once+unix://, redis:// or rediss://");
  }
  Url url;
  url.tls = scheme->tls;
  url.native = scheme->native;
  text = {trimmed.data(), trimmed.size()};
  text.remove_prefix(text.find("//") + 2);

  if (const std::size_t at = FindEndOfLogin(text, *scheme); at != kNone) {
    if (absl::Status status = ParseLogin(text.substr(0, at), url); !status.ok()) return status;
    text.remove_prefix(at + 1);
  }
  if (text.find_first_of("?#") != kNone) return BadUrl("may not have a query or a fragment");
  absl::Status status = scheme->unix_socket ? ParsePath(text, url.address) : ParseServer(text, url);
  if (!status.ok()) return status;
  return url;
}

}  // namespace once::remote
