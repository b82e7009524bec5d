#include "server/loops.h"

#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/process.h"

namespace once::server {
namespace {

unsigned DefaultThreads() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return 16;  // More than the set can hold.
  return std::clamp(CPU_COUNT(&cpus), 1, 16);
}

}  // namespace

void FitToMachine(ServerOptions& options) {
  if (options.io_threads == 0) options.io_threads = DefaultThreads();

  // The store's default leaves a quarter of the memory.
  constexpr size_t kMiB = size_t{1} << 20;
  const size_t allowed = internal::AllowedMemoryBytes();
  ServerLimits& limits = options.limits;
  if (limits.all_clients_bytes == 0) {
    limits.all_clients_bytes =
        std::max(std::min(allowed / 8, 1024 * kMiB), limits.input_bytes + kMiB);
  }
  if (limits.all_subscribers_bytes == 0) {
    limits.all_subscribers_bytes =
        std::max(std::min(allowed / 32, 256 * kMiB), limits.subscriber_bytes);
  }
}

Loops::Loops(Store& store, const ServerOptions& options, resp::Settings settings, SSL_CTX* tls)
    : service_(store, std::move(settings)), shared_(options, service_, tls) {
  service_.set_max_clients(options.limits.clients);
}

absl::Status Loops::Start(std::function<void()> resume_ticks) {
  shared_.resume_ticks = std::move(resume_ticks);
  for (unsigned i = 0; i < shared_.options.io_threads; ++i) {
    shared_.mailboxes.push_back(std::make_shared<Mailbox>());
  }
  for (const std::shared_ptr<Mailbox>& mailbox : shared_.mailboxes) {
    loops_.push_back(std::make_unique<EventLoop>(shared_, mailbox));
    if (absl::Status status = loops_.back()->Start(); !status.ok()) return status;
  }
  return absl::OkStatus();
}

void Loops::Stop() {
  for (const std::shared_ptr<Mailbox>& mailbox : shared_.mailboxes) {
    mailbox->Post([](Mail& mail) { mail.stop = true; });
  }
  loops_.clear();
}

void Loops::Admit(Arrival arrival) {
  if (shared_.clients >= service_.max_clients()) {
    service_.CountRejectedConnection();
    constexpr std::string_view kFull = "-ERR max number of clients reached\r\n";
    if (!arrival.tls) send(arrival.socket.get(), kFull.data(), kFull.size(), MSG_NOSIGNAL);
    return;
  }
  shared_.mailboxes[arrivals_++ % loops_.size()]->Post([&](Mail& mail) {
    mail.arrivals.push_back(std::move(arrival));
    ++shared_.clients;
  });
}

void Loops::DismissIdle() {
  for (const std::shared_ptr<Mailbox>& mailbox : shared_.mailboxes) {
    mailbox->Post([](Mail& mail) { mail.dismiss_idle = true; });
  }
}

bool Loops::Tick() {
  const bool idle = shared_.idleness.Advance();
  for (const std::shared_ptr<Mailbox>& mailbox : shared_.mailboxes) {
    mailbox->Post([](Mail& mail) { mail.tick = true; });
  }
  return !idle;
}

}  // namespace once::server
