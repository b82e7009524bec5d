#include "server/stream.h"

#include <linux/sockios.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

namespace once::server {

namespace {

// The first error in OpenSSL's queue is the cause; the rest only retrace the calls.
absl::Status Unusable(const char* setting, const std::string& value) {
  const auto error = ERR_peek_error();
  const char* reason = ERR_reason_error_string(error);
  const std::string why = ERR_SYSTEM_ERROR(error)
                              ? std::generic_category().message(ERR_GET_REASON(error))
                              : (reason != nullptr ? reason : "unknown error");
  ERR_clear_error();
  return absl::InvalidArgumentError(absl::StrCat("cannot use ", setting, " ", value, ": ", why));
}

absl::Status LoadIdentity(SSL_CTX* context, const TlsOptions& options) {
  if (options.cert_file.empty() || options.key_file.empty()) {
    return absl::InvalidArgumentError("tls-port needs tls-cert-file and tls-key-file");
  }
  if (SSL_CTX_use_certificate_chain_file(context, options.cert_file.c_str()) != 1) {
    return Unusable("tls-cert-file", options.cert_file);
  }
  // Given even when empty, or OpenSSL would wait for someone to type a pass phrase.
  std::string password = options.key_password;
  SSL_CTX_set_default_passwd_cb_userdata(context, password.data());
  const bool loaded =
      SSL_CTX_use_PrivateKey_file(context, options.key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
      SSL_CTX_check_private_key(context) == 1;
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  return loaded ? absl::OkStatus() : Unusable("tls-key-file", options.key_file);
}

absl::Status CheckClients(SSL_CTX* context, const TlsOptions& options) {
  using enum TlsOptions::ClientCertificate;
  if (options.client_certificate == kIgnored) return absl::OkStatus();
  const std::string& file = options.ca_cert_file;
  const std::string& folder = options.ca_cert_dir;
  if (file.empty() && folder.empty()) {
    return absl::InvalidArgumentError(
        "checking clients' certificates needs tls-ca-cert-file; "
        "to let clients connect without one, set tls-auth-clients no");
  }
  if (!file.empty() && SSL_CTX_load_verify_file(context, file.c_str()) != 1) {
    return Unusable("tls-ca-cert-file", file);
  }
  if (!folder.empty() && SSL_CTX_load_verify_dir(context, folder.c_str()) != 1) {
    return Unusable("tls-ca-cert-dir", folder);
  }
  const int required =
      options.client_certificate == kRequired ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | required, nullptr);
  // Without this, a client that resumes a verified session is refused.
  constexpr unsigned char kName[] = "once";
  SSL_CTX_set_session_id_context(context, kName, sizeof kName);
  return absl::OkStatus();
}

absl::Status ChooseProtocols(SSL_CTX* context, const TlsOptions& options) {
  if (!options.allow_tls12 && !options.allow_tls13) {
    return absl::InvalidArgumentError("tls-protocols needs TLSv1.2 or TLSv1.3");
  }
  SSL_CTX_set_min_proto_version(context, options.allow_tls12 ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, options.allow_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
  if (!options.ciphers.empty() && SSL_CTX_set_cipher_list(context, options.ciphers.c_str()) != 1) {
    return Unusable("tls-ciphers", options.ciphers);
  }
  if (!options.ciphersuites.empty() &&
      SSL_CTX_set_ciphersuites(context, options.ciphersuites.c_str()) != 1) {
    return Unusable("tls-ciphersuites", options.ciphersuites);
  }
  return absl::OkStatus();
}

}  // namespace

void FreeTls::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
void FreeTls::operator()(SSL* session) const { SSL_free(session); }

absl::StatusOr<TlsContext> MakeTlsContext(const TlsOptions& options) {
  if (!options.port) return TlsContext();
  ERR_clear_error();
  TlsContext context(SSL_CTX_new(TLS_server_method()));
  if (!context) return Unusable("tls-port", absl::StrCat(*options.port));
  for (auto step : {LoadIdentity, CheckClients, ChooseProtocols}) {
    if (absl::Status status = step(context.get(), options); !status.ok()) return status;
  }
  // RESP frames its own commands, so a missing close_notify cannot pass for a whole one.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF |
                                         SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE |
                                      SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                      SSL_MODE_RELEASE_BUFFERS);
  // Clients resume with tickets, which cost the server no memory.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

namespace {

constexpr Transfer kFailure = {.result = Transfer::kFailed};

Transfer AfterSystemCall(ssize_t returned) {
  if (returned >= 0) return {.bytes = static_cast<size_t>(returned)};
  return errno == EAGAIN || errno == EINTR ? Transfer{} : kFailure;
}

}  // namespace

bool HasHungUp(int socket) {
  pollfd request = {.fd = socket, .events = POLLRDHUP, .revents = 0};
  return poll(&request, 1, 0) == 1;
}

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

bool Stream::delivers_at_once() const {
  int domain = 0;
  socklen_t size = sizeof domain;
  return getsockopt(fd(), SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_UNIX;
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
