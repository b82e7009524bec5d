#include "link.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <stdexcept>

namespace once::bench {

void AppendBulk(std::string& out, std::string_view bytes) {
  out.append("$").append(std::to_string(bytes.size())).append("\r\n").append(bytes).append("\r\n");
}

void AppendCommand(std::string& out, Words words) {
  out.append("*").append(std::to_string(words.size())).append("\r\n");
  for (const std::string_view word : words) AppendBulk(out, word);
}

Link::Link(int port, bool tls) : fd_(socket(AF_INET, SOCK_STREAM, 0)), tls_(nullptr, SSL_free) {
  const int on = 1;
  const timeval patience{30, 0};
  setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(fd_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  if (connect(fd_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("no server");
  }
  if (!tls) return;
  static SSL_CTX* const context = SSL_CTX_new(TLS_client_method());
  tls_.reset(SSL_new(context));
  if (!tls_ || SSL_set_fd(tls_.get(), fd_) != 1 || SSL_connect(tls_.get()) != 1) {
    throw std::runtime_error("the TLS handshake failed");
  }
  // Takes in the session tickets, which epoll would report as if they were a reply.
  Ask({"PING"});
  ReadLine();
}

Link::~Link() { close(fd_); }

void Link::Send(std::string_view bytes) {
  const ssize_t sent = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                            : send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent != std::ssize(bytes)) throw std::runtime_error("the server stopped reading");
}

std::string_view Link::Receive(std::span<char> buffer) {
  const ssize_t size = tls_ ? SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size()))
                            : recv(fd_, buffer.data(), buffer.size(), 0);
  if (size <= 0) throw std::runtime_error("the server stopped answering");
  return {buffer.data(), static_cast<size_t>(size)};
}

void Link::Ask(Words words) {
  input_.erase(0, taken_);
  taken_ = 0;
  std::string request;
  AppendCommand(request, words);
  Send(request);
}

size_t Link::ReadCount(char type) {
  const std::string line(ReadLine());
  if (!line.starts_with(type)) throw std::runtime_error("wrong reply: " + line);
  return std::stoul(line.substr(1));
}

std::string_view Link::ReadBulk() {
  const size_t size = ReadCount('$');
  const size_t start = taken_;
  taken_ += size + 2;
  while (input_.size() < taken_) ReadMore();
  return std::string_view(input_).substr(start, size);
}

std::string_view Link::ReadLine() {
  const size_t start = taken_;
  size_t end = 0;
  while ((end = input_.find("\r\n", start)) == std::string::npos) ReadMore();
  taken_ = end + 2;
  return std::string_view(input_).substr(start, end - start);
}

void Link::ReadMore() {
  char buffer[64 << 10];
  input_ += Receive(buffer);
}

}  // namespace once::bench
