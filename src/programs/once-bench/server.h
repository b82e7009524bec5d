// Reaches a server by its URL, and asks it what it is. Failures throw.

#ifndef ONCE_PROGRAMS_BENCH_SERVER_H_
#define ONCE_PROGRAMS_BENCH_SERVER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "once/store.h"
#include "programs/once-bench/plan.h"
#include "remote/connection.h"

namespace once::bench {

class Server {
 public:
  // Only checks the URL.
  explicit Server(const std::string& url);

  // Whether the URL names once-server's own state, as once:// does.
  [[nodiscard]] bool native() const { return settings_.url.native; }

  [[nodiscard]] std::unique_ptr<remote::Connection> Open() const;
  // The library's own client, with a connection for each of `threads`.
  [[nodiscard]] Store Connect(std::size_t threads) const;
  // A server that refuses INFO or CONFIG gets a label that says less.
  [[nodiscard]] Label Identify() const;
  // A field of INFO, if the server has it.
  [[nodiscard]] std::optional<std::uint64_t> Number(const std::string& field) const;

 private:
  // The URL without its login.
  [[nodiscard]] std::string Address() const;

  std::string url_;
  remote::Settings settings_;
};

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_SERVER_H_
