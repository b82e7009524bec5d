#include "share/venue.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"

namespace once::share {
namespace {

constexpr char kSocketName[] = "socket";
constexpr char kDescriptors[] = "/proc/thread-self/fd/";

// Call it while errno says why.
absl::Status Error(const char* action, const std::filesystem::path& folder) {
  const int number = errno;
  return {absl::ErrnoToStatusCode(number),
          absl::StrCat("cannot ", action, " ", folder.string(), ": ",
                       std::generic_category().message(number))};
}

// A short path for the folder, wherever it is. A socket's address has room for only 107 bytes.
std::string PathOf(const Descriptor& folder) { return absl::StrCat(kDescriptors, folder.get()); }

class Address {
 public:
  explicit Address(const Descriptor& folder) {
    absl::StrCat(PathOf(folder), "/", kSocketName)
        .copy(address_.sun_path, sizeof address_.sun_path);
  }

  // Calls bind(2) or connect(2), and returns whether that worked.
  bool Use(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket) const {
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_) == 0;
  }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX, .sun_path = {}};
};

Descriptor NewSocket() {
  return Descriptor([] { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Venue>> Venue::Open(const std::filesystem::path& folder) {
  Descriptor opened([&] { return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); });
  if (!opened.valid()) return Error("open", folder);
  if (access(kDescriptors, F_OK) != 0) return Error("use /proc to share", folder);
  std::error_code error;
  std::filesystem::path whole = std::filesystem::absolute(folder, error);
  if (error) return Error("find", folder);
  return std::make_unique<Venue>(std::move(whole), std::move(opened));
}

Venue::Venue(std::filesystem::path path, Descriptor folder)
    : path_(std::move(path)), folder_(std::move(folder)) {}

bool Venue::InPlace() const {
  std::error_code error;
  return std::filesystem::equivalent(path_, PathOf(folder_), error);
}

absl::StatusOr<Descriptor> Venue::Listen() const {
  const Address address(folder_);
  RemoveSocket();
  Descriptor socket = NewSocket();
  // Nobody can connect before listen(2), so nobody gets in under the wider mode.
  if (!socket.valid() || !address.Use(bind, socket) ||
      fchmodat(folder_.get(), kSocketName, S_IRUSR | S_IWUSR, 0) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return Error("make the socket in", path_);
  }
  return socket;
}

void Venue::RemoveSocket() const {
  struct stat found{};
  if (fstatat(folder_.get(), kSocketName, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
      S_ISSOCK(found.st_mode)) {
    unlinkat(folder_.get(), kSocketName, 0);
  }
}

absl::StatusOr<Descriptor> Venue::Connect() const {
  const Address address(folder_);
  Descriptor socket = NewSocket();
  if (socket.valid() && address.Use(connect, socket) && fcntl(socket.get(), F_SETFL, 0) == 0) {
    return socket;
  }
  // EAGAIN means a full backlog, which a stopped holder has in time.
  if (errno == ENOENT || errno == ECONNREFUSED || errno == EAGAIN) return Descriptor(-1);
  return Error("reach the holder of", path_);
}

absl::StatusOr<int> Venue::Dial(std::chrono::milliseconds timeout,
                                absl::FunctionRef<absl::Status(Vigil&)> go_on) const {
  for (Vigil vigil(*this, timeout);; std::this_thread::sleep_for(vigil.Rest())) {
    absl::StatusOr<Descriptor> socket = Connect();
    if (!socket.ok()) return socket.status();
    if (socket->valid()) return socket->Release();
    if (absl::Status status = go_on(vigil); !status.ok()) return status;
  }
}

void Vigil::HeedProgress() {
  const std::optional<std::uint64_t> progress = venue_.board().Read(journal::Topic::kProgress);
  if (progress && std::exchange(progress_, progress) != progress) progressed_ = Clock::now();
}

absl::Status Vigil::CheckTime() const {
  if (Clock::now() - progressed_ < timeout_) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("timed out: the process that holds ", venue_.path().string(),
                   " neither serves it nor makes progress; is it stopped?"));
}

std::chrono::milliseconds Vigil::Rest() const {
  using std::chrono::milliseconds;
  const auto waited = std::chrono::floor<milliseconds>(Clock::now() - began_);
  return std::clamp(waited / 32, milliseconds(1), milliseconds(50));
}

}  // namespace once::share
