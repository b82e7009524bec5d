// Starts the example shop on the loopback interface. `./dev demo` builds and runs it.

#include <sys/socket.h>

#include <exception>
#include <filesystem>
#include <iostream>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "once/remote.h"
#include "shop.h"

namespace {

int Fail(const std::string& message) {
  std::cerr << "once-shop: " << message << "\n";
  return 1;
}

// Returns the port, or -1. cpp-httplib's defaults suit no public server.
int Bind(httplib::Server& server, int port) {
  server.new_task_queue = [] { return new httplib::ThreadPool(32); };  // Duplicates wait.
  server.set_payload_max_length(4096);
  server.set_tcp_nodelay(true);
  int listener = -1;
  server.set_socket_options([&listener](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    listener = socket;
  });
  if (port == 0) {
    port = server.bind_to_any_port("127.0.0.1");
  } else if (!server.bind_to_port("127.0.0.1", port)) {
    return -1;
  }
  return listen(listener, SOMAXCONN) == 0 ? port : -1;  // Its own backlog is 5.
}

int Serve(const std::filesystem::path& folder, const std::string& store_url, int wanted_port,
          shop::Timing timing) {
  std::filesystem::create_directories(folder);
  // The only line that differs when several shops share a store.
  const absl::StatusOr<once::Store> store =
      store_url.empty() ? once::Store::Open(folder / "once") : once::Connect(store_url);
  if (!store.ok()) return Fail(std::string(store.status().message()));
  shop::Payments payments(folder / "payments.sqlite");
  shop::Shop shop(*store, payments, timing);

  httplib::Server server;
  server.set_mount_point("/", SHOP_PAGES);
  shop.AddRoutes(server);
  const int port = Bind(server, wanted_port);
  if (port < 0) return Fail("cannot listen on that port; choose another with --port");
  std::cout << "The shop is open at http://127.0.0.1:" << port << "/" << std::endl;
  return server.listen_after_bind() ? 0 : 1;
}

}  // namespace

int main(int count, char** words) {
  const shop::Timing usual;
  std::map<std::string, std::string> texts = {{"--dir", "shop-data"}, {"--store", ""}};
  std::map<std::string, std::int64_t> numbers = {{"--port", 8080},
                                                 {"--bank-ms", usual.bank.count()},
                                                 {"--lease-ms", usual.lease.count()},
                                                 {"--resend-ms", usual.resend.count()}};
  for (int i = 1; i < count; i += 2) {
    const std::string flag = i + 1 < count ? words[i] : "";
    if (texts.contains(flag)) {
      texts[flag] = words[i + 1];
    } else if (!numbers.contains(flag) || !absl::SimpleAtoi(words[i + 1], &numbers[flag]) ||
               numbers[flag] < 0 || numbers["--port"] > 65535) {
      return Fail(
          "the flags are --dir FOLDER, --store URL, --port N, --bank-ms N, --lease-ms N and "
          "--resend-ms N");
    }
  }
  try {
    return Serve(texts["--dir"], texts["--store"], static_cast<int>(numbers["--port"]),
                 {.bank = std::chrono::milliseconds(numbers["--bank-ms"]),
                  .lease = std::chrono::milliseconds(numbers["--lease-ms"]),
                  .resend = std::chrono::milliseconds(numbers["--resend-ms"])});
  } catch (const std::exception& error) {
    return Fail(error.what());
  }
}
