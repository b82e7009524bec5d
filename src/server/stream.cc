#include "server/stream.h"

#include <linux/sockios.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <utility>

namespace once::server {
namespace {

constexpr Transfer kFailure = {.result = Transfer::kFailed};

Transfer AfterSystemCall(ssize_t returned) {
  if (returned >= 0) return {.bytes = static_cast<size_t>(returned)};
  return errno == EAGAIN || errno == EINTR ? Transfer{} : kFailure;
}

}  // namespace

Stream::Stream(Descriptor socket, SSL_CTX* tls)
    : socket_(std::move(socket)), encrypted_(tls != nullptr) {
  if (!encrypted_) return;
  tls_.reset(SSL_new(tls));
  if (tls_ && SSL_set_fd(tls_.get(), fd()) == 1) {
    SSL_set_accept_state(tls_.get());
  } else {
    tls_.reset();
    ERR_clear_error();
  }
}

Transfer Stream::Read(std::span<char> buffer) {
  if (!encrypted_) return Receive(buffer);
  if (!tls_) return kFailure;
  size_t bytes = 0;
  const int returned = SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &bytes);
  read_needs_write_ = returned != 1 && SSL_want_write(tls_.get());
  return AfterTls(returned, bytes);
}

Transfer Stream::Write(std::string_view bytes, bool more) {
  const int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
  if (!encrypted_) return AfterSystemCall(send(fd(), bytes.data(), bytes.size(), flags));
  // OpenSSL takes one record a call.
  Transfer total;
  while (total.bytes < bytes.size()) {
    const std::string_view rest = bytes.substr(total.bytes);
    size_t written = 0;
    const int returned = SSL_write_ex(tls_.get(), rest.data(), rest.size(), &written);
    if (AfterTls(returned, written).result != Transfer::kOk) return kFailure;
    if (returned != 1) break;
    total.bytes += written;
  }
  return total;
}

bool Stream::handshaking() const {
  return encrypted_ && !(tls_ && SSL_is_init_finished(tls_.get()));
}

int Stream::undelivered_bytes() const {
  int bytes = 0;
  return ioctl(fd(), SIOCOUTQ, &bytes) == 0 ? bytes : 0;
}

void Stream::EndOutput() {
  if (tls_) {
    SSL_shutdown(tls_.get());
    ERR_clear_error();
  }
  shutdown(fd(), SHUT_WR);
}

Transfer Stream::Receive(std::span<char> buffer) {
  const ssize_t returned = recv(fd(), buffer.data(), buffer.size(), 0);
  return returned == 0 ? Transfer{.result = Transfer::kEnded} : AfterSystemCall(returned);
}

Transfer Stream::AfterTls(int returned, size_t bytes) {
  if (returned == 1) return {.bytes = bytes};
  const int error = SSL_get_error(tls_.get(), returned);
  // The queue belongs to the thread, and what is left in it would fail the next connection.
  ERR_clear_error();
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return {};
  return error == SSL_ERROR_ZERO_RETURN ? Transfer{.result = Transfer::kEnded} : kFailure;
}

}  // namespace once::server
