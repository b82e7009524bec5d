#include "driver.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace once::bench {
namespace {

// Takes what `got` matches off the front of `expected`. False if it does not match.
bool Consume(std::string_view& expected, std::string_view got) {
  while (!got.empty()) {
    if (expected.starts_with('#')) {
      got.remove_prefix(std::min(got.find_first_not_of("0123456789"), got.size()));
      if (!got.empty()) expected.remove_prefix(1);
      continue;
    }
    const std::string_view due = expected.substr(0, got.size());
    const size_t size = std::min(due.find('#'), due.size());
    if (size == 0 || !due.starts_with(got.substr(0, size))) return false;
    expected.remove_prefix(size);
    got.remove_prefix(size);
  }
  return true;
}

}  // namespace

double Seconds(clockid_t clock) {
  timespec now;
  if (clock_gettime(clock, &now) != 0) {
    throw std::runtime_error("cannot read a clock; is the server still running?");
  }
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

std::vector<double> Drive(std::deque<Link>& links, const std::vector<Batch>& batches) {
  struct Pending {
    std::string_view reply;
    double sent = 0;
  };
  std::vector<Pending> pending(links.size());
  std::vector<double> latencies;
  latencies.reserve(batches.size());
  size_t next = 0;
  const auto send_next = [&](size_t i) {
    if (next == batches.size()) return;
    pending[i] = {batches[next].reply, Seconds()};
    links[i].Send(batches[next++].request);
  };
  const int poller = epoll_create1(0);
  for (size_t i = 0; i < links.size(); ++i) {
    epoll_event event{EPOLLIN, {.u64 = i}};
    epoll_ctl(poller, EPOLL_CTL_ADD, links[i].fd(), &event);
    send_next(i);
  }
  while (latencies.size() < batches.size()) {
    epoll_event events[256];
    const int ready = epoll_wait(poller, events, std::size(events), 30'000);
    if (ready <= 0) throw std::runtime_error("no reply in 30 s");
    for (const epoll_event& event : std::span(events, ready)) {
      const size_t i = event.data.u64;
      char buffer[256 << 10];
      const std::string_view got = links[i].Receive(buffer);
      if (!Consume(pending[i].reply, got)) {
        throw std::runtime_error("wrong reply: " + std::string(got.substr(0, 80)));
      }
      if (pending[i].reply.empty()) {
        latencies.push_back(Seconds() - pending[i].sent);
        send_next(i);
      }
    }
  }
  close(poller);
  return latencies;
}

}  // namespace once::bench
