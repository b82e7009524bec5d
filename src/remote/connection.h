// One logged-in connection to a server.

#ifndef ONCE_REMOTE_CONNECTION_H_
#define ONCE_REMOTE_CONNECTION_H_

#include <chrono>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "once/remote.h"
#include "remote/reply.h"
#include "remote/stream.h"
#include "remote/url.h"

struct redisReader;  // NOLINT(readability-identifier-naming)

namespace once::remote {

// What all the connections to a deployment share.
struct Settings {
  // Checks the URL and the options.
  static absl::StatusOr<Settings> From(std::string_view url, const RemoteOptions& options);

  Url url;
  RemoteOptions options;
  TlsContext tls;  // Null without TLS.
};

// Enough for most commands, apart from a large value.
inline constexpr std::size_t kUsualWordsBytes = 512;

// Appends one word of a command in the protocol's form.
void AppendWord(std::string& out, std::string_view word);

// For one thread at a time. After a failure it is useless; an error reply is not a failure.
class Connection {
 public:
  // Connects, logs in and selects the database.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const Address& address,
                                                          const Settings& settings) {
    return Open(address, settings, settings.options.timeout);
  }
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const Address& address,
                                                          const Settings& settings,
                                                          std::chrono::milliseconds timeout);
  // The same for a stream that is open already.
  static absl::StatusOr<std::unique_ptr<Connection>> Over(absl::StatusOr<Stream> stream,
                                                          const Url& url);
  explicit Connection(Stream stream);

  // Adds a command to those that `Flush` will send. `more` holds `more_count` further words, each
  // from `AppendWord`.
  void Queue(std::initializer_list<std::string_view> words, std::string_view more = {},
             std::size_t more_count = 0);
  absl::Status Flush();
  absl::StatusOr<Reply> Receive();

  // The three steps above, for one command.
  absl::StatusOr<Reply> Call(std::initializer_list<std::string_view> words);

  // Whether an idle connection is still open. A write sent on a closed one would be in doubt.
  [[nodiscard]] bool Usable() const { return stream_.Quiet(); }
  [[nodiscard]] bool timed_out() const { return stream_.timed_out(); }

  void set_may_spin(bool may) { stream_.set_may_spin(may); }

 private:
  struct FreeReader {
    void operator()(redisReader* reader) const;
  };

  absl::Status LogIn(const Url& url);

  Stream stream_;
  std::unique_ptr<redisReader, FreeReader> reader_;
  std::string output_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_CONNECTION_H_
