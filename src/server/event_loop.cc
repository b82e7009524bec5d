#include "server/event_loop.h"

#include <sys/epoll.h>

#include <algorithm>
#include <limits>
#include <span>
#include <tuple>
#include <utility>

#include "base/out_of_memory.h"
#include "base/process.h"

namespace once::server {
namespace {

constexpr int kMaxEvents = 256;
constexpr int kPollMs = 10;
constexpr std::chrono::milliseconds kSlowSync{1};
constexpr int kMostBackoff = 1023;
constexpr internal::Position kNoPosition = std::numeric_limits<internal::Position>::max();
// Memory is counted in whole steps, so that ordinary traffic leaves the shared count alone.
constexpr size_t kCountStepBytes = 8 << 10;

bool Watch(const Descriptor& epoll, int operation, int fd, uint32_t events) {
  epoll_event event = {.events = events, .data = {.fd = fd}};
  return epoll_ctl(epoll.get(), operation, fd, &event) == 0;
}

}  // namespace

EventLoop::EventLoop(Shared& shared, std::shared_ptr<Mailbox> mailbox)
    : shared_(shared),
      mailbox_(std::move(mailbox)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      workspace_(shared.service, shared.options.limits),
      first_awaited_(kNoPosition) {}

absl::Status EventLoop::Start() {
  if (!Watch(epoll_, EPOLL_CTL_ADD, mailbox_->bell().get(), EPOLLIN | EPOLLET)) {
    return absl::UnavailableError("cannot start an I/O thread: out of file descriptors or memory");
  }
  // StartThread blocks SIGPIPE, which OpenSSL's writes raise and the host may not ignore.
  thread_ = internal::StartThread("once-io", [this](const std::stop_token&) { Run(); });
  return absl::OkStatus();
}

template <typename Action>
void EventLoop::Visit(int fd, Action action) {
  Client* client = clients_[fd].get();
  if (client == nullptr) return;
  const bool done = internal::WithinMemory([&] {
    action(*client);
    Settle(*client);
  });
  if (!done) Close(*client);
}

// Settling a finished client allocates nothing.
void EventLoop::Close(Client& client) {
  client.Abort();
  Settle(client);
}

template <typename Action>
void EventLoop::VisitAll(Action action) {
  for (int fd = 0; fd < std::ssize(clients_); ++fd) Visit(fd, action);
}

void EventLoop::Run() {
  while (!stop_deadline_) Turn();
  while (client_count_ > 0 && std::chrono::steady_clock::now() < *stop_deadline_) {
    const bool extends = shared_.waits_for_disk && first_awaited_ != kNoPosition;
    Turn();
    VisitAll([](Connection& connection) { connection.CheckTimeouts(); });
    if (extends)
      stop_deadline_ = std::chrono::steady_clock::now() + workspace_.limits.shutdown_timeout;
  }
  VisitAll([](Connection& connection) { connection.Abort(); });
}

int EventLoop::Patience() const {
  if (!runnable_.empty()) return 0;
  const bool must_ask_again = first_awaited_ != kNoPosition && !sync_requested_;
  const bool polls = stop_deadline_ || must_ask_again;
  if (timers_.empty()) return polls ? kPollMs : -1;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first - resp::WaitClock::now());
  return static_cast<int>(
      std::clamp<int64_t>(left.count(), 0, polls ? kPollMs : std::numeric_limits<int>::max()));
}

void EventLoop::TimeOutWaits() {
  const resp::WaitClock::time_point now = resp::WaitClock::now();
  // Each visit removes that timer, and can only set a later one.
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Visit(timers_.begin()->second, [](Connection& connection) {
      connection.TimeOutWait();
      connection.Advance();
    });
    KeepTicking();
  }
}

void EventLoop::Turn() {
  epoll_event events[kMaxEvents];
  const int count = epoll_wait(epoll_.get(), events, kMaxEvents, Patience());
  bool has_mail = false;
  // All the reads come before all the writes, which keeps each part's code and data in cache.
  for (const epoll_event& event : std::span(events, std::max(count, 0))) {
    if (event.data.fd == mailbox_->bell().get()) {
      has_mail = true;
    } else {
      Client& client = *clients_[event.data.fd];
      const bool done = internal::WithinMemory([&] {
        if (!std::exchange(client.in_runnable, true)) runnable_.push_back(event.data.fd);
        client.Receive(event.events);
      });
      if (!done) Close(client);
    }
  }
  const bool active = !runnable_.empty();
  AdvanceAll(runnable_, &Client::in_runnable);
  if (active) KeepTicking();
  if (has_mail) Read(mailbox_->Take());
  if (!timers_.empty()) TimeOutWaits();
  AdvanceSynced();
}

void EventLoop::Read(Mail mail) {
  for (Arrival& arrival : mail.arrivals) {
    if (!internal::WithinMemory([&] { Adopt(std::move(arrival)); })) --shared_.clients;
  }
  const auto advance = [](Connection& connection) { connection.Advance(); };
  for (const int fd : mail.woken) Visit(fd, advance);
  if (mail.wake_all) VisitAll(advance);
  if (!mail.arrivals.empty() || !mail.woken.empty() || mail.wake_all || mail.sync_result) {
    KeepTicking();
  }
  if (mail.sync_result) sync_requested_ = false;
  if (mail.sync_result && !mail.sync_result->ok()) {
    VisitAll([&](Connection& connection) { connection.FailHeldReplies(*mail.sync_result); });
    first_awaited_ = 0;
  }
  if (mail.shed_memory || mail.tick) internal::WithinMemory([this] { ShedMemory(); });
  if (mail.tick) {
    ++workspace_.now;
    VisitAll([this](Connection& connection) {
      connection.CheckTimeouts();
      if (connection.timeout_running()) KeepTicking();
    });
  }
  if (mail.dismiss_idle) VisitAll([](Connection& connection) { connection.DismissIfIdle(); });
  if (mail.stop) {
    stop_deadline_ = std::chrono::steady_clock::now() + workspace_.limits.shutdown_timeout;
    VisitAll([](Connection& connection) {
      connection.Drain();
      connection.Advance();
    });
  }
}

void EventLoop::Adopt(Arrival arrival) {
  const int fd = arrival.socket.get();
  if (fd >= std::ssize(clients_)) clients_.resize(fd + 1);
  const auto wake = [mailbox = mailbox_.get(), fd] {
    mailbox->Post([fd](Mail& mail) {
      if (!internal::WithinMemory([&] { mail.woken.push_back(fd); })) mail.wake_all = true;
    });
  };
  Stream stream(std::move(arrival.socket), arrival.tls ? shared_.tls : nullptr);
  resp::Peer peer = {.address = std::move(arrival.address),
                     .local_address = std::move(arrival.local_address),
                     .hung_up = [fd] { return HasHungUp(fd); }};
  clients_[fd] = std::make_unique<Client>(workspace_, std::move(stream), std::move(peer), wake);
  clients_[fd]->events = EPOLLIN;
  ++client_count_;
  if (!Watch(epoll_, EPOLL_CTL_ADD, fd, EPOLLIN)) Close(*clients_[fd]);
}

void EventLoop::AdvanceAll(std::vector<int>& list, bool Client::* listed) {
  batch_.clear();
  batch_.swap(list);
  for (const int fd : batch_) {
    if (clients_[fd]) *clients_[fd].*listed = false;
    Visit(fd, [](Connection& connection) { connection.Advance(); });
  }
}

// On a fast disk, waking the journal's thread and being woken by it takes as long as the sync. On a
// slow one the loop is better off reading, so each slow sync doubles the turns that leave it be.
void EventLoop::SyncIfQuick() {
  if (sync_requested_ || stop_deadline_ || !runnable_.empty()) return;
  if (turns_without_sync_ > 0) {
    --turns_without_sync_;
    return;
  }
  const auto began = std::chrono::steady_clock::now();
  workspace_.log->Wait(first_awaited_).IgnoreError();  // OnSynced reports a failure.
  const bool slow = std::chrono::steady_clock::now() - began > kSlowSync;
  turns_without_sync_ = sync_backoff_ = slow ? std::min(2 * sync_backoff_ + 1, kMostBackoff) : 0;
}

void EventLoop::AdvanceSynced() {
  if (first_awaited_ == kNoPosition) return;
  if (shared_.waits_for_disk && first_awaited_ > workspace_.synced()) SyncIfQuick();
  if (first_awaited_ <= workspace_.synced()) {
    first_awaited_ = kNoPosition;
    AdvanceAll(waiting_, &Client::in_waiting);
  }
  if (first_awaited_ == kNoPosition) return;
  workspace_.log->Hasten();
  if (sync_requested_) return;
  sync_requested_ = internal::WithinMemory([this] {
    workspace_.log->OnSynced(first_awaited_, [mailbox = mailbox_](absl::Status status) {
      mailbox->Post([&](Mail& mail) { mail.sync_result = std::move(status); });
    });
  });
}

void EventLoop::KeepTicking() {
  if (shared_.idleness.NoteUse() && !internal::WithinMemory(shared_.resume_ticks)) {
    shared_.idleness.StayAsleep();
  }
}

// While the total is over the limit, some loop holds more than its share, and that one acts.
void EventLoop::ShedMemory() {
  const size_t limit = workspace_.limits.all_clients_bytes;
  const auto over = [&] {
    return shared_.client_bytes > limit && client_bytes_ > limit / shared_.mailboxes.size();
  };
  if (!over()) return;
  // Those who have not logged in go first, and then the largest.
  std::vector<std::tuple<bool, size_t, int>> ranked;
  for (const std::unique_ptr<Client>& client : clients_) {
    if (!client || client->counted_bytes == 0) continue;
    ranked.emplace_back(!client->logged_in(), client->counted_bytes, client->fd());
  }
  std::ranges::sort(ranked);
  for (; over(); ranked.pop_back()) {
    Close(*clients_[std::get<int>(ranked.back())]);
    ++shared_.evicted_clients;
  }
}

void EventLoop::Settle(Client& client) {
  const int fd = client.fd();
  const uint32_t events = client.wanted_events();
  if (std::exchange(client.events, events) != events && !Watch(epoll_, EPOLL_CTL_MOD, fd, events)) {
    client.Abort();
  }
  if (client.finished()) {
    // Closing is not enough if the host program has forked.
    Watch(epoll_, EPOLL_CTL_DEL, fd, 0);
    SetTimer(client, resp::kNoTimeout);
    Count(client, 0);
    --client_count_;
    --shared_.clients;
    clients_[fd].reset();
    return;
  }
  SetTimer(client, client.wait_deadline());
  Count(client, client.memory_bytes() / kCountStepBytes * kCountStepBytes);
  if (client.runnable() && !std::exchange(client.in_runnable, true)) runnable_.push_back(fd);
  if (const std::optional<internal::Position> awaited = client.awaited()) {
    first_awaited_ = std::min(first_awaited_, *awaited);
    if (!std::exchange(client.in_waiting, true)) waiting_.push_back(fd);
  }
}

inline void EventLoop::SetTimer(Client& client, resp::WaitClock::time_point deadline) {
  if (client.timer == deadline) return;
  timers_.erase({std::exchange(client.timer, deadline), client.fd()});
  if (deadline != resp::kNoTimeout) timers_.emplace(deadline, client.fd());
}

void EventLoop::Count(Client& client, size_t bytes) {
  const size_t before = std::exchange(client.counted_bytes, bytes);
  if (bytes == before) return;
  const size_t change = bytes - before;  // Wraps round for a decrease, and back in the sums.
  client_bytes_ += change;
  const size_t total = shared_.client_bytes += change;
  if (bytes < before || total <= workspace_.limits.all_clients_bytes) return;
  for (const std::shared_ptr<Mailbox>& mailbox : shared_.mailboxes) {
    mailbox->Post([](Mail& mail) { mail.shed_memory = true; });
  }
}

}  // namespace once::server
