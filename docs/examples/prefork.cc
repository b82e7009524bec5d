// A pre-fork server whose workers share one store, and a rolling deploy under load.
//
// A customer sends every order twice. Meanwhile each worker is replaced by one of a new version.
// The program fails unless both copies of every order get the receipt of one and the same charge.

#include <arpa/inet.h>
#include <once/share.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

namespace {

using namespace std::chrono_literals;

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

// Each message ends where its sender stops writing.
void Send(int connection, const std::string& text) {
  send(connection, text.data(), text.size(), MSG_NOSIGNAL);
  shutdown(connection, SHUT_WR);
}
std::string Receive(int connection) {
  std::array<char, 256> text{};
  recv(connection, text.data(), text.size() - 1, MSG_WAITALL);
  return text.data();
}

// A child process, which runs until it is asked to stop.
class Child {
 public:
  // Returns once `body` has called `ready`. `stopping` becomes readable at SIGTERM.
  using Body = std::function<void(const std::function<void()>& ready, int stopping)>;
  explicit Child(const Body& body) {
    std::array<int, 2> ready{};
    Require(pipe(ready.data()) == 0, "pipe");
    pid_ = fork();
    Require(pid_ >= 0, "fork");
    if (pid_ == 0) {
      sigset_t term;
      sigemptyset(&term);
      sigaddset(&term, SIGTERM);
      pthread_sigmask(SIG_BLOCK, &term, nullptr);
      body([&] { Require(write(ready[1], "!", 1) == 1, "write"); }, signalfd(-1, &term, 0));
      std::_Exit(EXIT_SUCCESS);
    }
    close(ready[1]);
    char sign = 0;
    Require(read(ready[0], &sign, 1) == 1, "starting a child");
    close(ready[0]);
  }

  // Returns whether the child had done well.
  [[nodiscard]] bool Stop() const {
    int status = 0;
    return kill(pid_, SIGTERM) == 0 && waitpid(pid_, &status, 0) == pid_ && status == 0;
  }

 private:
  pid_t pid_;
};

Child StartWorker(const std::filesystem::path& folder, int listener, int version) {
  return Child([&](const auto& ready, int stopping) {
    // Each worker shares the folder after the fork. None needs to know which is the holder.
    const absl::StatusOr<once::Store> store = once::Share(folder);
    Require(store.ok(), store.status().ToString().c_str());
    ready();

    std::array<pollfd, 2> events = {{{stopping, POLLIN, 0}, {listener, POLLIN, 0}}};
    while (poll(events.data(), events.size(), -1) > 0 && events[0].revents == 0) {
      const int connection = accept(listener, nullptr, nullptr);
      if (connection < 0) continue;  // Another worker was quicker.
      const std::string order = Receive(connection);
      const once::Answer answer = store->requests().Run(
          {.scope = "shop", .key = order, .fingerprint = order, .wait = 10s},
          [&](std::uint64_t fence) {
            return once::Report::Done("charge " + std::to_string(fence) + " by version " +
                                      std::to_string(version) + " in " + std::to_string(getpid()));
          });
      Send(connection, answer.response.value_or(""));
      close(connection);
    }
  });  // The store closes here. If this worker was the holder, another takes over.
}

Child StartCustomer(const sockaddr_in& shop) {
  return Child([&](const auto& ready, int stopping) {
    pollfd stop = {stopping, POLLIN, 0};
    for (int order = 1;; ++order) {
      const bool last = poll(&stop, 1, 0) > 0;
      std::array<int, 2> copies{};
      for (int& copy : copies) {
        copy = socket(AF_INET, SOCK_STREAM, 0);
        Require(connect(copy, reinterpret_cast<const sockaddr*>(&shop), sizeof shop) == 0,
                "connect");
        Send(copy, "order " + std::to_string(order));
      }
      const std::string receipt = Receive(copies[0]);
      Require(!receipt.empty() && Receive(copies[1]) == receipt, "one charge for both copies");
      for (const int copy : copies) close(copy);
      if (order == 1 || last) std::fprintf(stderr, "order %d: %s\n", order, receipt.c_str());
      if (order == 1) ready();
      if (last) return;
    }
  });
}

}  // namespace

int main() {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("once-prefork-" + std::to_string(getpid()));

  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const name = reinterpret_cast<sockaddr*>(&address);
  Require(bind(listener, name, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
              getsockname(listener, name, &size) == 0,
          "listen");

  std::array workers = {StartWorker(folder, listener, 1), StartWorker(folder, listener, 1),
                        StartWorker(folder, listener, 1), StartWorker(folder, listener, 1)};
  const Child customer = StartCustomer(address);

  // The rolling deploy: start a new worker, and then stop an old one. The first was the holder.
  bool well = true;
  for (Child& worker : workers) {
    const Child old = worker;
    worker = StartWorker(folder, listener, 2);
    well &= old.Stop();
  }

  well &= customer.Stop();
  for (const Child& worker : workers) well &= worker.Stop();
  std::filesystem::remove_all(folder);
  return well ? EXIT_SUCCESS : EXIT_FAILURE;
}
