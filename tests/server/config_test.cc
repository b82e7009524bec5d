#include "server/program/config.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace once::server {
namespace {

using Strings = std::vector<std::string>;

absl::StatusOr<Config> FromFile(const std::string& text) {
  const absl::StatusOr<Directives> directives = ParseDirectives(text, "redis.conf");
  if (!directives.ok()) return directives.status();
  Config config;
  if (absl::Status status = Apply(*directives, config); !status.ok()) return status;
  return config;
}

absl::StatusOr<Config> FromFlags(const Strings& flags, const char* password = nullptr) {
  return LoadConfig(flags, password);
}

std::string Message(const absl::StatusOr<Config>& config) {
  return std::string(config.status().message());
}

TEST(Config, DefaultsAreDurableAndOnLoopback) {
  const Config config = FromFlags({}).value();
  EXPECT_TRUE(config.durable());
  EXPECT_EQ(config.server.bind, Strings{"127.0.0.1"});
  EXPECT_EQ(config.server.port, 6379);
  EXPECT_TRUE(config.server.protected_mode);
}

TEST(Config, SizesHaveRedisUnits) {
  for (const auto& [text, bytes] : {std::pair<std::string, size_t>{"77", 77},
                                    {"1k", 1000},
                                    {"1kb", 1024},
                                    {"2M", 2'000'000},
                                    {"256mb", 256 << 20},
                                    {"5Gb", size_t{5} << 30}}) {
    EXPECT_EQ(FromFlags({"--maxmemory", text}).value().max_memory_bytes, bytes) << text;
  }
}

TEST(Config, BadValuesNameTheirLine) {
  for (const std::string line : {"maxmemory 1.5gb",
                                 "maxmemory -1",
                                 "maxmemory 256 mb",
                                 "maxmemory 99999999999999gb",
                                 "maxmemory",
                                 "port 65536",
                                 "port 0x10",
                                 "port 1 2",
                                 "appendonly true",
                                 "save 900",
                                 "unixsocketperm 888",
                                 "io-threads 0",
                                 "maxclients 0",
                                 "bind",
                                 "databases 17",
                                 "tls-protocols TLSv1",
                                 "tls-auth-clients maybe",
                                 "maxmemory-clients 1",
                                 "dir \"open",
                                 "client-output-buffer-limit normal 0 0",
                                 "client-output-buffer-limit x 0 0 0",
                                 "prot 1"}) {
    EXPECT_TRUE(Message(FromFile("# first\n" + line)).starts_with("redis.conf:2: ")) << line;
  }
}

TEST(Config, WhatWouldChangeSafetyIsRefusedUnlessSwitchedOff) {
  for (const std::string line :
       {"replicaof 127.0.0.1 1", "slaveof 127.0.0.1 1", "min-replicas-to-write 1",
        "cluster-enabled yes", "user ann on >pw +get", "aclfile users.acl", "loadmodule m.so",
        "rename-command FLUSHALL \"\"", "maxmemory-policy volatile-ttl",
        "notify-keyspace-events Ex"}) {
    EXPECT_NE(Message(FromFile(line)).find(": once-server "), std::string::npos) << line;
  }
  EXPECT_EQ(Message(FromFile("replicaof no one\ncluster-enabled NO\nmaxmemory-policy noeviction\n"
                             "notify-keyspace-events \"\"\nmin-replicas-to-write 0\ndatabases 16")),
            "");
}

TEST(Config, ReadsFilesAsPeopleWriteThem) {
  const Config config =
      FromFile("  PORT\t7000 \r\n\r\n\t# a note\r\nrequirepass \"a #b\\x21\"\r\ndir 'my data'")
          .value();
  EXPECT_EQ(config.server.port, 7000);
  EXPECT_EQ(config.server.password, "a #b!");
  EXPECT_EQ(config.dir, "my data");
}

TEST(Config, SlipsOfSyntaxAreExplained) {
  for (const auto& [text, hint] : {std::pair{"port 7000 # ours", "line of its own"},
                                   {"bind 127.0.0.1 # ours", "line of its own"},
                                   {"port=7000", "a space"},
                                   {"# a note\rrequirepass pw\r", "LF or CRLF"}}) {
    EXPECT_NE(Message(FromFile(text)).find(hint), std::string::npos) << text;
  }
}

TEST(Config, ErrorsDoNotShowPasswords) {
  for (const auto& config : {FromFile("requirepass top secret"), FromFile("requirepass=secret"),
                             FromFile("requirepass \"secret"), FromFile("user ann on >secret"),
                             FromFlags({"--requirepas", "secret"}), FromFlags({"--pass=secret"}),
                             FromFlags({"-a", "secret"})}) {
    EXPECT_FALSE(config.ok());
    EXPECT_EQ(Message(config).find("secret"), std::string::npos) << Message(config);
  }
}

TEST(Config, FlagsTakeRedisForms) {
  const Config config = FromFlags({"--bind", "127.0.0.1", "-::1", "--port=0", "--save", "900 1",
                                   "--requirepass", "-h", "--appendonly", "no"})
                            .value();
  EXPECT_EQ(config.server.bind, (Strings{"127.0.0.1", "-::1"}));
  EXPECT_EQ(config.server.port, std::nullopt);
  EXPECT_EQ(config.server.password, "-h");
  EXPECT_TRUE(config.durable());
  EXPECT_FALSE(FromFlags({"--save", "", "--appendonly", "no"}).value().durable());
}

TEST(Config, FlagsOverrideTheEnvironment) {
  EXPECT_EQ(FromFlags({}, "outer").value().server.password, "outer");
  EXPECT_EQ(FromFlags({"--requirepass", "inner"}, "outer").value().server.password, "inner");
}

TEST(Config, CheckCannotTurnIntoSalvage) { EXPECT_FALSE(FromFlags({"--check", "--salvage"}).ok()); }

TEST(Config, ZeroLeavesALimitAtItsDefault) {
  const ServerLimits limits = FromFile(
                                  "client-output-buffer-limit normal 0 0 0 pubsub 1mb 8mb 60\n"
                                  "client-output-buffer-limit replica 256mb 64mb 60")
                                  .value()
                                  .server.limits;
  EXPECT_EQ(limits.output_bytes, ServerLimits().output_bytes);
  EXPECT_EQ(limits.subscriber_bytes, size_t{1} << 20);
}

}  // namespace
}  // namespace once::server
