#include "remote/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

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

absl::Status TlsFailure(const SSL& session) {
  const std::string reason = TakeReason();
  const auto verdict = SSL_get_verify_result(&session);
  if (verdict == X509_V_OK) return absl::UnavailableError(absl::StrCat("TLS failed: ", reason));
  return absl::UnauthenticatedError(absl::StrCat("the server's certificate is not trusted: ",
                                                 X509_verify_cert_error_string(verdict)));
}

}  // namespace once::remote
