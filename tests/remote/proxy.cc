#include "remote/proxy.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace once {
namespace {

sockaddr_in Loopback(std::uint16_t port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(port),
          .sin_addr = {htonl(INADDR_LOOPBACK)},
          .sin_zero = {}};
}

// Empty once the other end has gone.
std::string Receive(int socket) {
  std::string packet(64 << 10, '\0');
  packet.resize(std::max<ssize_t>(0, recv(socket, packet.data(), packet.size(), 0)));
  return packet;
}

bool Pass(const std::string& packet, int socket) {
  return !packet.empty() && send(socket, packet.data(), packet.size(), MSG_NOSIGNAL) > 0;
}

}  // namespace

Proxy::Proxy(std::uint16_t server_port) : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
  EXPECT_EQ(listen(listener_, SOMAXCONN), 0);
  getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
  port_ = ntohs(address.sin_port);

  acceptor_ = std::jthread([this, target = Loopback(server_port)] {
    for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0;) {
      ++connections_;
      const int server = socket(AF_INET, SOCK_STREAM, 0);
      EXPECT_EQ(connect(server, reinterpret_cast<const sockaddr*>(&target), sizeof target), 0);
      const std::lock_guard lock(mutex_);
      sockets_.insert(sockets_.end(), {client, server});
      relays_.emplace_back([this, client, server] { Relay(client, server); });
    }
  });
}

Proxy::~Proxy() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  HangUp();
  relays_.clear();
  close(listener_);
}

std::string Proxy::url(const std::string& scheme) const {
  return scheme + "://127.0.0.1:" + std::to_string(port_);
}

void Proxy::Strike(std::string text, Fault fault, std::function<void()> before) {
  const std::lock_guard lock(mutex_);
  text_ = std::move(text);
  fault_ = fault;
  before_ = std::move(before);
  matches_ = 0;
}

std::string Proxy::struck() {
  const std::lock_guard lock(mutex_);
  return struck_;
}

void Proxy::HangUp() {
  const std::lock_guard lock(mutex_);
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
}

Proxy::Fault Proxy::Judge(const std::string& packet) {
  const std::lock_guard lock(mutex_);
  if (down_) return Fault::kLoseCommand;
  if (text_.empty() || packet.find(text_) == std::string::npos || ++matches_ > 1) {
    return Fault::kNone;
  }
  struck_ = packet;
  before_();
  return fault_;
}

void Proxy::Relay(int client, int server) {
  std::array<pollfd, 2> ends = {{{client, POLLIN, 0}, {server, POLLIN, 0}}};
  for (Fault fault = Fault::kNone; poll(ends.data(), ends.size(), -1) > 0;) {
    if (ends[1].revents != 0) {
      if (fault == Fault::kLoseReply || !Pass(Receive(server), client)) break;
      continue;
    }
    const std::string packet = Receive(client);
    fault = Judge(packet);
    if (fault == Fault::kSwallow) continue;
    if (fault == Fault::kLoseCommand || !Pass(packet, server)) break;
  }
  const std::lock_guard lock(mutex_);
  for (const int socket : {client, server}) {
    std::erase(sockets_, socket);
    shutdown(socket, SHUT_RDWR);
    close(socket);
  }
}

}  // namespace once
