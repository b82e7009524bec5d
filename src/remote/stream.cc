#include "remote/stream.h"

#include <fcntl.h>
#include <hiredis.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace once::remote {
namespace {

// Empties this thread's queue of errors, which the application's own use of OpenSSL shares.
std::string TakeReason() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "the session ended";
}

absl::Status BadFile(const char* option, const std::filesystem::path& file) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot use ", option, " \"", file.string(), "\": ", TakeReason()));
}

absl::Status CannotStart() {
  return absl::InternalError(absl::StrCat("cannot set up TLS: ", TakeReason()));
}

// A session that accepts only a certificate for `host`, a name or an IP address. It reads from and
// writes to memory, and the caller moves the bytes, since OpenSSL's own writes can raise SIGPIPE.
absl::StatusOr<TlsSession> MakeTlsSession(SSL_CTX& context, const std::string& host) {
  TlsSession owner(SSL_new(&context));
  SSL* const session = owner.get();
  if (session == nullptr) return CannotStart();
  SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(session);
  const bool is_ip = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1;
  if (!is_ip && (SSL_set1_host(session, host.c_str()) != 1 ||
                 SSL_set_tlsext_host_name(session, host.c_str()) != 1)) {
    return CannotStart();
  }
  return owner;
}

// Why the session's last call failed.
absl::Status TlsFailure(const SSL& session) {
  const std::string reason = TakeReason();
  const auto verdict = SSL_get_verify_result(&session);
  if (verdict == X509_V_OK) return absl::UnavailableError(absl::StrCat("TLS failed: ", reason));
  return absl::UnauthenticatedError(absl::StrCat("the server's certificate is not trusted: ",
                                                 X509_verify_cert_error_string(verdict)));
}

constexpr std::size_t kTlsRecordBytes = 16 << 10;
constexpr char kCannotConnect[] = "cannot connect: ";

timeval TimevalOf(std::chrono::milliseconds time) {
  return {.tv_sec = time.count() / 1000, .tv_usec = time.count() % 1000 * 1000};
}

}  // namespace

absl::StatusOr<TlsContext> MakeTlsContext(const RemoteOptions& options) {
  ERR_clear_error();
  TlsContext owner(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* const context = owner.get();
  if (context == nullptr) return CannotStart();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // An encrypted key is an error, not a prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });

  const std::filesystem::path& authorities = options.tls_ca_file;
  if ((authorities.empty() ? SSL_CTX_set_default_verify_paths(context)
                           : SSL_CTX_load_verify_file(context, authorities.c_str())) != 1) {
    return BadFile("tls_ca_file", authorities);
  }
  if (options.tls_cert_file.empty() && options.tls_key_file.empty()) return owner;
  if (SSL_CTX_use_certificate_chain_file(context, options.tls_cert_file.c_str()) != 1) {
    return BadFile("tls_cert_file", options.tls_cert_file);
  }
  if (SSL_CTX_use_PrivateKey_file(context, options.tls_key_file.c_str(), SSL_FILETYPE_PEM) != 1) {
    return BadFile("tls_key_file", options.tls_key_file);
  }
  return owner;
}

void FreeTlsSession::operator()(SSL* session) const { SSL_free(session); }

void Stream::Close::operator()(redisContext* context) const { redisFree(context); }

absl::StatusOr<Stream> Stream::Open(const Address& address, std::chrono::milliseconds timeout,
                                    SSL_CTX* tls) {
  const bool tcp = address.path.empty();
  const timeval limit = TimevalOf(timeout);
  Stream stream(tcp ? redisConnectWithTimeout(address.host.c_str(), address.port, limit)
                    : redisConnectUnixWithTimeout(address.path.c_str(), limit),
                timeout);
  if (absl::Status status = stream.SetUp(); !status.ok()) return status;
  if (tcp && redisEnableKeepAlive(stream.context_.get()) != REDIS_OK) {
    return absl::UnavailableError(absl::StrCat(kCannotConnect, stream.context_->errstr));
  }
  if (tls == nullptr) return stream;

  absl::StatusOr<TlsSession> session = MakeTlsSession(*tls, address.host);
  if (!session.ok()) return session.status();
  stream.tls_ = *std::move(session);
  const auto shaken = stream.DriveTls([&] { return SSL_do_handshake(stream.tls_.get()); });
  if (!shaken.ok()) return shaken.status();
  return stream;
}

absl::StatusOr<Stream> Stream::Adopt(int socket, std::chrono::milliseconds timeout) {
  Stream stream(redisConnectFd(socket), timeout);
  if (stream.context_ == nullptr) close(socket);
  if (absl::Status status = stream.SetUp(); !status.ok()) return status;
  return stream;
}

absl::Status Stream::SetUp() {
  if (context_ == nullptr) return absl::ResourceExhaustedError("out of memory");
  if (context_->err != 0 || redisSetTimeout(context_.get(), TimevalOf(timeout_)) != REDIS_OK) {
    return absl::UnavailableError(absl::StrCat(kCannotConnect, context_->errstr));
  }
  fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
  return absl::OkStatus();
}

bool NothingListens(const absl::Status& failure) {
  // hiredis keeps only the text of `errno`.
  return failure.message() ==
         absl::StrCat(kCannotConnect, std::generic_category().message(ECONNREFUSED));
}

absl::Status Stream::Write(std::string_view bytes) {
  if (tls_ == nullptr) return WriteSocket(bytes);
  while (!bytes.empty()) {
    const int size = static_cast<int>(std::min(bytes.size(), kTlsRecordBytes));
    const auto written = DriveTls([&] { return SSL_write(tls_.get(), bytes.data(), size); });
    if (!written.ok()) return written.status();
    bytes.remove_prefix(*written);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> Stream::Read(std::span<char> buffer) {
  if (tls_ == nullptr) return ReadSocket(buffer);
  return DriveTls(
      [&] { return SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size())); });
}

bool Stream::Quiet() const {
  char byte = 0;
  return recv(context_->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

absl::Status Stream::WriteSocket(std::string_view bytes) {
  for (Clock::time_point began = Clock::now(); !bytes.empty();) {
    const ssize_t sent = send(context_->fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
      if (!bytes.empty()) began = Clock::now();
    } else if (absl::Status status = AfterFailure(began, POLLOUT); !status.ok()) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> Stream::ReadSocket(std::span<char> buffer) {
  ssize_t received = 0;
  const auto receive = [&](int flags) {
    received = recv(context_->fd, buffer.data(), buffer.size(), flags);
    return received >= 0 || errno != EAGAIN;
  };
  for (const Clock::time_point began = Clock::now();;) {
    if (!may_spin_ || !spin_.Until([&] { return receive(MSG_DONTWAIT); })) receive(0);
    if (received > 0) return static_cast<std::size_t>(received);
    if (received == 0) return absl::UnavailableError("the server closed the connection");
    if (absl::Status status = AfterFailure(began, POLLIN); !status.ok()) return status;
  }
}

absl::Status Stream::AfterFailure(Clock::time_point began, std::int16_t awaited) {
  const int code = errno;
  if (code != EINTR && code != EAGAIN) {
    return absl::UnavailableError(std::generic_category().message(code));
  }
  // Each signal restarts the socket's own timer, so a profiler could hold it off for ever.
  if (code == EINTR && Clock::now() - began < timeout_) return absl::OkStatus();
  // It may be this process that was away, stopped by a signal, while the server did its part.
  pollfd socket = {context_->fd, awaited, 0};
  if (code == EINTR && poll(&socket, 1, 0) > 0) return absl::OkStatus();
  timed_out_ = true;
  return absl::UnavailableError(absl::StrCat("no answer within ", timeout_.count(), " ms"));
}

absl::StatusOr<std::size_t> Stream::DriveTls(absl::FunctionRef<int()> call) {
  std::array<char, kTlsRecordBytes + 1024> buffer;
  BIO* const outgoing = SSL_get_wbio(tls_.get());
  while (true) {
    ERR_clear_error();
    const int result = call();
    if (result <= 0 && SSL_get_error(tls_.get(), result) != SSL_ERROR_WANT_READ) {
      return TlsFailure(*tls_);
    }
    for (std::size_t size = 0; BIO_read_ex(outgoing, buffer.data(), buffer.size(), &size) == 1;) {
      if (absl::Status status = WriteSocket({buffer.data(), size}); !status.ok()) return status;
    }
    if (result > 0) return static_cast<std::size_t>(result);
    const absl::StatusOr<std::size_t> size = ReadSocket(buffer);
    if (!size.ok()) return size;
    BIO_write(SSL_get_rbio(tls_.get()), buffer.data(), static_cast<int>(*size));
  }
}

}  // namespace once::remote
