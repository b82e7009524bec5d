#include "programs/once-bench/server.h"

#include <chrono>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "programs/once-bench/target.h"
#include "remote/server_info.h"
#include "remote/text.h"

namespace once::bench {
namespace {

constexpr std::size_t kLongestWord = 40;

// The field of INFO that gives each product's version. The others also report a `redis_version`,
// so Redis is last.
constexpr std::pair<const char*, const char*> kProducts[] = {{"once_version", "once-server"},
                                                             {"valkey_version", "Valkey"},
                                                             {"dragonfly_version", "Dragonfly"},
                                                             {"redis_version", "Redis"}};

std::string Word(std::string_view text) {
  return Printable(std::string(text.substr(0, kLongestWord)));
}

remote::InfoFields Info(remote::Connection& connection) {
  const remote::Reply reply = Must(connection.Call({"INFO"}));
  // Without this, a missing password would show only when this server's turn came.
  if (reply.error_code() == "NOAUTH") Must(reply.Unexpected());
  return remote::ParseInfo(reply.text().value_or(""));
}

std::optional<std::string> Setting(remote::Connection& connection, std::string_view name) {
  const remote::Reply reply = Must(connection.Call({"CONFIG", "GET", name}));
  const std::optional<std::string_view> value = reply[1].text();
  return value ? std::optional(Word(*value)) : std::nullopt;
}

std::string Durability(remote::Connection& connection, remote::InfoFields& info) {
  const std::string& logs = info["aof_enabled"];
  if (logs != "0" && logs != "1") return "unknown";
  if (info.contains("once_version")) return logs == "1" ? "durable" : "memory";
  if (logs == "1") {
    const std::string sync = Setting(connection, "appendfsync").value_or("unknown");
    return sync == "always" ? "durable" : "appendfsync " + sync;
  }
  const std::optional<std::string> save = Setting(connection, "save");
  if (!save) return "no log";
  return save->empty() ? "memory" : "snapshots";
}

}  // namespace

Server::Server(const std::string& url)
    : url_(url),
      settings_(Must(remote::Settings::From(url, {.timeout = std::chrono::seconds(30)}))) {}

std::string Server::Address() const {
  const remote::Url& url = settings_.url;
  std::string scheme = absl::StrCat(url.native ? "once" : "redis", url.tls ? "s" : "");
  if (!url.address.path.empty()) scheme += "+unix";
  return Printable(absl::StrCat(scheme, "://", url.address.ToString(),
                                url.database == 0 ? "" : absl::StrCat("/", url.database)));
}

std::unique_ptr<remote::Connection> Server::Open() const {
  return Must(remote::Connection::Open(settings_.url.address, settings_));
}

Store Server::Connect(std::size_t threads) const {
  RemoteOptions options = settings_.options;
  options.max_connections = threads;
  options.spin_for_replies = false;  // The client for redis:// does not poll either.
  return Must(once::Connect(url_, options));
}

Label Server::Identify() const try {
  const std::unique_ptr<remote::Connection> connection = Open();
  remote::InfoFields info = Info(*connection);
  Label label = {.name = "RESP server",
                 .version = "",
                 .durability = Durability(*connection, info),
                 .address = Address()};
  for (const auto& [field, name] : kProducts) {
    if (!info.contains(field)) continue;
    label.name = name;
    label.version = Word(info[field]);
    break;
  }
  if (native()) std::ignore = Connect(1);  // It refuses a server that is not once-server.
  return label;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(absl::StrCat(Address(), ": ", error.what()));
}

std::optional<std::uint64_t> Server::Number(const std::string& field) const {
  return remote::ParseNumber<std::uint64_t>(Info(*Open())[field]);
}

}  // namespace once::bench
