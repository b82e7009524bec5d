#include "once/server.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "server/test_client.h"

namespace once::server {
namespace {

using std::chrono::minutes;

TEST(Server, SharesTheStoreWithItsHost) {
  const Store store = Store::InMemory();
  const Server server = Server::Start(store, {.port = 0}).value();
  const Token token = store.tokens().Issue("ann", minutes(5)).value();
  EXPECT_EQ(TestClient(server).Call("ONCE.CONSUME " + token.ToString() + " ann"), ":1");
  EXPECT_TRUE(store.tokens().Consume(token, "ann").refused());
}

TEST(Server, ClientsCannotStopAHostThatDidNotAllowIt) {
  const Server server = Server::Start(Store::InMemory(), {.port = 0}).value();
  TestClient client(server);
  EXPECT_TRUE(client.Call("SHUTDOWN").starts_with("-ERR"));
  EXPECT_EQ(client.Call("PING"), "+PONG");
}

TEST(Server, ClosesItsClientsAndFreesItsPortWhenDestroyed) {
  std::optional<Server> server = Server::Start(Store::InMemory(), {.port = 0}).value();
  const uint16_t port = server->port();
  TestClient client(*server);
  ASSERT_EQ(client.Call("PING"), "+PONG");
  EXPECT_FALSE(Server::Start(Store::InMemory(), {.port = port}).ok());
  server.reset();
  EXPECT_EQ(client.ReadLine(), "closed");
  EXPECT_TRUE(Server::Start(Store::InMemory(), {.port = port}).ok());
}

TEST(Server, SkipsOnlyTheMissingAddressesThatAreOptional) {
  // 192.0.2.1 is reserved for documentation.
  ServerOptions options = {.bind = {"-192.0.2.1", "127.0.0.1"}, .port = 0, .password = "pw"};
  const Server server = Server::Start(Store::InMemory(), options).value();
  EXPECT_EQ(server.Describe(), "127.0.0.1:" + std::to_string(server.port()));
  options.bind[0] = "192.0.2.1";
  EXPECT_FALSE(Server::Start(Store::InMemory(), options).ok());
}

TEST(Server, EachClaimHasOneWinnerAcrossThreads) {
  constexpr int kClaims = 300;
  const Server server = Server::Start(Store::InMemory(), {.port = 0, .io_threads = 4}).value();
  std::vector<std::atomic<int>> winners(kClaims);
  std::vector<std::jthread> racers;
  for (int racer = 0; racer < 8; ++racer) {
    racers.emplace_back([&] {
      TestClient client(server);
      for (int i = 0; i < kClaims; ++i) {
        if (client.Call("SET " + std::to_string(i) + " 1 NX") == "+OK") ++winners[i];
      }
    });
  }
  racers.clear();
  for (const std::atomic<int>& count : winners) ASSERT_EQ(count, 1);
}

TEST(Server, RefusesToRemoveACommandThatIsMisspelled) {
  const ServerOptions options = {.port = 0, .renamed_commands = {{"FLUSHAL", ""}}};
  EXPECT_TRUE(absl::IsInvalidArgument(Server::Validate(options)));
  EXPECT_TRUE(absl::IsInvalidArgument(Server::Start(Store::InMemory(), options).status()));
}

}  // namespace
}  // namespace once::server
