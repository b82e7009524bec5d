#include "programs/once-admin/target.h"

#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "api/local_backend.h"
#include "journal/reader.h"
#include "once/remote.h"
#include "once/share.h"
#include "programs/once-admin/console.h"
#include "programs/once-admin/failure.h"
#include "remote/native.h"
#include "share/guest.h"
#include "share/terms.h"

namespace once::admin {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kTimeout(10);

// A mistyped URL may hold a password, and errors quote the path of a folder.
bool LooksLikeUrl(const std::string& store) {
  std::error_code error;
  return store.find("://") != std::string::npos ||
         (store.find('@') != std::string::npos && !fs::exists(store, error) &&
          store.find(':') < store.find('@'));
}

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) absl::StrAppendFormat(&encoded, "%%%02X", byte);
  return encoded;
}

std::string RedisUrl(const remote::Url& url) {
  const std::string login =
      absl::StrCat(PercentEncoded(url.user), ":", PercentEncoded(url.password), "@");
  return absl::StrCat(url.tls ? "rediss://" : "redis://", url.password.empty() ? "" : login,
                      url.address.ToString(), "/", url.database);
}

}  // namespace

fs::path FolderOf(const Arguments& arguments) {
  if (LooksLikeUrl(arguments.store))
    throw Failure(arguments.command + " takes a folder, not a URL");
  return arguments.store;
}

void RequireOwnership(const fs::path& folder) {
  struct stat found{};
  if (stat(folder.c_str(), &found) != 0 || found.st_uid == geteuid()) return;
  throw Failure(absl::StrCat(folder.string(), " belongs to another user; run once-admin as that ",
                             "user, as in: sudo -u '#", found.st_uid, "' once-admin ..."));
}

Target::Target(const Arguments& arguments, Takes takes) {
  if (LooksLikeUrl(arguments.store)) {
    Connect(arguments, takes);
  } else {
    Open(arguments.store);
  }
}

void Target::Connect(const Arguments& arguments, Takes takes) {
  RemoteOptions options{.timeout = kTimeout,
                        .tls_ca_file = arguments.Value("--tls-ca-file").value_or(""),
                        .tls_cert_file = arguments.Value("--tls-cert-file").value_or(""),
                        .tls_key_file = arguments.Value("--tls-key-file").value_or(""),
                        .spin_for_replies = false};
  options.key_prefix = arguments.Value("--key-prefix").value_or(options.key_prefix);
  remote::Settings& server =
      server_.emplace(Must(remote::Settings::From(arguments.store, options)));
  const char* const password = std::getenv("ONCE_PASSWORD");
  if (password != nullptr && server.url.password.empty()) server.url.password = password;
  if (!server.url.native && takes != Takes::kAlsoRedis) {
    throw Failure(
        arguments.command +
        " takes a once:// URL or a folder; only unknown, inspect and resolve take redis://");
  }
  store_ = Must(server.url.native ? remote::ConnectNatively(server)
                                  : once::Connect(RedisUrl(server.url), options));
}

void Target::Open(const fs::path& folder) {
  folder_ = folder;
  const Progress progress("opening the store");
  const auto dial = [folder] { return share::DialHolder(folder); };
  if (const absl::StatusOr<int> socket = dial(); !absl::IsNotFound(socket.status())) {
    close(Must(socket));
    store_.emplace(remote::MakeNativeBackend(dial, {.timeout = kTimeout}));
    return;
  }
  RequireOwnership(folder);
  const Options options{.must_exist = true};
  // `Share` would leave its lock file in an empty folder, which `restore` would then refuse.
  Must(journal::FindJournal(
      *Must(internal::OpenStoreFolder(folder, options, journal::Use::kExclusive))));
  const absl::StatusOr<Store> held = Share(folder, options);
  if (share::IsExclusiveUseError(held.status())) {
    throw Failure(folder.string() +
                  " is in use by once-server or Store::Open. Give the server's once:// URL, stop "
                  "the program, or have it open the folder with once::Share");
  }
  store_ = held_ = Must(held);
}

std::unique_ptr<remote::Connection> Target::Dial() const {
  if (server_) return Must(remote::Connection::Open(server_->url.address, *server_));
  const int socket = Must(share::DialHolder(folder_));
  return Must(remote::Connection::Over(remote::Stream::Adopt(socket, kTimeout), {}));
}

// A cursor means nothing to a store that has been reopened, so a pass keeps to one connection.
void Target::Sweep(const std::string& doing, std::string_view subcommand,
                   std::initializer_list<std::string_view> words,
                   absl::FunctionRef<void(const remote::Reply&)> visit) const {
  Progress progress(doing);
  const std::unique_ptr<remote::Connection> connection = Dial();
  std::string more;
  for (const std::string_view word : words) remote::AppendWord(more, word);
  std::int64_t cursor = 0;
  do {
    Must(CheckInterrupt());
    connection->Queue({"ONCE.ADMIN", subcommand, std::to_string(cursor)}, more, words.size());
    const absl::Status sent = connection->Flush();
    const absl::StatusOr<remote::Reply> reply = sent.ok() ? connection->Receive() : sent;
    if (!reply.ok()) {
      throw Failure(absl::StrCat("lost the store while ", doing, ": ", reply.status().message(),
                                 ". It is safe to run the command again"));
    }
    cursor = NumberAt(*reply, 0);
    progress.Set(static_cast<double>(NumberAt(*reply, 1)) / 1000);
    visit(*reply);
  } while (cursor != 0);
}

std::int64_t NumberAt(const remote::ReplyView& reply, std::size_t index) {
  if (const std::optional<std::int64_t> number = reply[index].integer()) return *number;
  throw Failure(std::string(reply.Unexpected().message()));
}

}  // namespace once::admin
