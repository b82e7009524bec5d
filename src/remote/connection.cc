#include "remote/connection.h"

#include <hiredis.h>

#include <array>
#include <charconv>
#include <utility>

#include "absl/strings/str_cat.h"
#include "rules/checks.h"

namespace once::remote {
namespace {

constexpr std::size_t kMaxIdleOutputBytes = 256 << 10;

void AppendHeader(std::string& out, char kind, std::size_t count) {
  std::array<char, 24> header = {kind};
  char* end = std::to_chars(&header[1], &header[22], count).ptr;
  *end++ = '\r';
  *end++ = '\n';
  out.append(header.data(), end - header.data());
}

absl::Status Check(const RemoteOptions& options, const Url& url) {
  using internal::BadArgument;
  if (url.native && options.key_prefix != RemoteOptions().key_prefix) {
    return BadArgument("key_prefix",
                       "is only for redis://, since once:// is the server's own state");
  }
  if (options.key_prefix.find_first_of("{}") != std::string::npos) {
    return BadArgument("key_prefix", "may not contain braces");
  }
  if (options.timeout.count() <= 0 || options.timeout > std::chrono::hours(24)) {
    return BadArgument("timeout", "must be from 1 ms to 24 hours");
  }
  if (options.max_connections == 0) return BadArgument("max_connections", "must be at least 1");
  if (!url.tls && !(options.tls_ca_file.empty() && options.tls_cert_file.empty() &&
                    options.tls_key_file.empty())) {
    return BadArgument("the URL", "must start with onces:// or rediss:// when TLS files are given");
  }
  if (!options.unknown_request_lifetime) return absl::OkStatus();
  return internal::CheckTtl("unknown_request_lifetime", options.unknown_request_lifetime->count());
}

}  // namespace

absl::StatusOr<Settings> Settings::From(std::string_view url, const RemoteOptions& options) {
  absl::StatusOr<Url> parsed = ParseUrl(url);
  if (!parsed.ok()) return parsed.status();
  if (absl::Status status = Check(options, *parsed); !status.ok()) return status;
  absl::StatusOr<TlsContext> tls = parsed->tls ? MakeTlsContext(options) : TlsContext();
  if (!tls.ok()) return tls.status();
  return Settings{.url = *std::move(parsed), .options = options, .tls = *std::move(tls)};
}

void AppendWord(std::string& out, std::string_view word) {
  AppendHeader(out, '$', word.size());
  // Without spare room, appending the next few bytes would copy a large word again.
  if (word.size() > out.capacity()) out.reserve(out.size() + word.size() + kUsualWordsBytes);
  out.append(word).append("\r\n");
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const Address& address,
                                                             const Settings& settings,
                                                             std::chrono::milliseconds timeout) {
  return Over(Stream::Open(address, timeout, settings.tls.get()), settings.url);
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Over(absl::StatusOr<Stream> stream,
                                                             const Url& url) {
  if (!stream.ok()) return stream.status();
  auto connection = std::make_unique<Connection>(*std::move(stream));
  if (connection->reader_ == nullptr) return absl::ResourceExhaustedError("out of memory");
  if (absl::Status status = connection->LogIn(url); !status.ok()) return status;
  return connection;
}

Connection::Connection(Stream stream) : stream_(std::move(stream)), reader_(redisReaderCreate()) {}

void Connection::FreeReader::operator()(redisReader* reader) const { redisReaderFree(reader); }

absl::Status Connection::LogIn(const Url& url) {
  // A plain ERR here is the server's verdict on the URL, which no retry will change.
  const auto check = [](const absl::StatusOr<Reply>& reply, absl::StatusCode verdict) {
    if (!reply.ok()) return reply.status();
    if (reply->text() == "OK") return absl::OkStatus();
    const absl::Status status = reply->Unexpected();
    const bool final = reply->error_code() == "ERR" && !reply->error().starts_with("ERR max");
    return final ? absl::Status(verdict, status.message()) : status;
  };
  absl::Status status;
  if (!url.user.empty() || !url.password.empty()) {
    status = check(
        url.user.empty() ? Call({"AUTH", url.password}) : Call({"AUTH", url.user, url.password}),
        absl::StatusCode::kUnauthenticated);
  }
  if (!status.ok() || url.database == 0) return status;
  return check(Call({"SELECT", absl::StrCat(url.database)}), absl::StatusCode::kInvalidArgument);
}

void Connection::Queue(std::initializer_list<std::string_view> words, std::string_view more,
                       std::size_t more_count) {
  AppendHeader(output_, '*', words.size() + more_count);
  for (const std::string_view word : words) AppendWord(output_, word);
  output_.append(more);
}

absl::Status Connection::Flush() {
  absl::Status status = stream_.Write(output_);
  output_.clear();
  if (output_.capacity() > kMaxIdleOutputBytes) output_.shrink_to_fit();
  return status;
}

absl::StatusOr<Reply> Connection::Receive() {
  std::array<char, 16 << 10> buffer;
  for (std::size_t received = 0;;) {
    void* reply = nullptr;
    if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) {
      return absl::UnavailableError(absl::StrCat("the reply is not RESP: ", reader_->errstr));
    }
    if (reply != nullptr) {
      // hiredis keeps a buffer of up to this size, so a run of large replies grows only one.
      reader_->maxbuf = 2 * (buffer.size() + received);
      return Reply(static_cast<redisReply*>(reply));
    }
    const absl::StatusOr<std::size_t> size = stream_.Read(buffer);
    if (!size.ok()) return size.status();
    received += *size;
    redisReaderFeed(reader_.get(), buffer.data(), *size);  // A failure shows in the next turn.
  }
}

absl::StatusOr<Reply> Connection::Call(std::initializer_list<std::string_view> words) {
  Queue(words);
  if (absl::Status status = Flush(); !status.ok()) return status;
  return Receive();
}

}  // namespace once::remote
