// A blocking client of a server in the same process.

#ifndef ONCE_TESTS_SERVER_TEST_CLIENT_H_
#define ONCE_TESTS_SERVER_TEST_CLIENT_H_

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <string>

#include "base/descriptor.h"
#include "once/server.h"

namespace once::server {

class TestClient {
 public:
  explicit TestClient(const Server& server) {
    const timeval patience = {.tv_sec = 60, .tv_usec = 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address = {AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
  }

  // Sends an inline command.
  void Send(const std::string& command) {
    const std::string line = command + "\r\n";
    EXPECT_EQ(send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL), std::ssize(line));
  }

  // Without its line end. "closed" at the end of the input.
  std::string ReadLine() {
    std::string line;
    for (char byte = 0; !line.ends_with("\r\n"); line += byte) {
      const ssize_t read = recv(socket_.get(), &byte, 1, 0);
      if (read != 1) return read == 0 ? "closed" : "failed";
    }
    return line.substr(0, line.size() - 2);
  }

  // Skips lines up to and including `wanted`, and says whether it came.
  bool ReadUpTo(const std::string& wanted) {
    std::string line;
    while (line != wanted && line != "closed" && line != "failed") line = ReadLine();
    return line == wanted;
  }

  std::string Call(const std::string& command) {
    Send(command);
    return ReadLine();
  }

  bool has_input() const {
    char byte = 0;
    return recv(socket_.get(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
  }

 private:
  const internal::Descriptor socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace once::server

#endif  // ONCE_TESTS_SERVER_TEST_CLIENT_H_
