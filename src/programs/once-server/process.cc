#include "programs/once-server/process.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "base/descriptor.h"
#include "resp/script/limits.h"

namespace once::server {
namespace {

constexpr int kKeptFreeBytes = 32 << 20;

sem_t stop_requests;  // Unlike a condition variable, a signal handler may post to it.

void OnStopSignals(void (*handler)(int)) {
  for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, handler);
}

}  // namespace

void Log(std::string_view line) {
  const std::time_t now = std::time(nullptr);
  std::tm parts = {};
  char stamp[32];
  std::strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));
  std::printf("%s %.*s\n", stamp, static_cast<int>(line.size()), line.data());
  std::fflush(stdout);
}

void HandleSignals() {
  sem_init(&stop_requests, 0, 0);
  OnStopSignals([](int) { _exit(0); });
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

void DeferStopSignals() {
  OnStopSignals([](int) { RequestStop(); });
}

void RequestStop() { sem_post(&stop_requests); }

void WaitForStopRequest() {
  while (sem_wait(&stop_requests) != 0) continue;  // A signal interrupted it.
}

void RaiseOpenFileLimit() {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void KeepFreedBuffers() {
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, kKeptFreeBytes);
}

void ReleaseFreedBuffers() {
  if (mallinfo2().fordblks > kKeptFreeBytes) malloc_trim(0);
}

void SizeThreadStacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // A script's depth is checked only now and then, so it may overshoot its limit.
  pthread_attr_setstacksize(&attributes, 3 * resp::script::kMaxStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

void NotifyServiceManager(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = {}};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const internal::Descriptor link(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(link.get(), state.data(), state.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

}  // namespace once::server
