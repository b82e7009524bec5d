#include "programs/once-server/config.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "resp/digest.h"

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
                                 "must-exist maybe",
                                 "unknown-request-lifetime 1h",
                                 "rename-command FLUSHAL \"\"",
                                 "rename-command FLUSHALL",
                                 "rename-command FLUSHALL get",
                                 "user default on #abc ~* +@all",
                                 "user default on > ~* +@all",
                                 "prot 1"}) {
    EXPECT_TRUE(Message(FromFile("# first\n" + line)).starts_with("redis.conf:2: ")) << line;
  }
}

TEST(Config, WhatWouldChangeSafetyIsRefusedUnlessSwitchedOff) {
  for (const std::string line :
       {"replicaof 127.0.0.1 1", "slaveof 127.0.0.1 1", "min-replicas-to-write 1",
        "cluster-enabled yes", "user ann on >pw +get", "aclfile users.acl", "loadmodule m.so",
        "maxmemory-policy volatile-ttl", "notify-keyspace-events Ex"}) {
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
  for (const auto& config :
       {FromFile("requirepass top secret"), FromFile("requirepass=secret"),
        FromFile("requirepass \"secret"), FromFile("user ann on >secret"),
        FromFlags({"--requirepas", "secret"}), FromFlags({"--pass=secret"}),
        FromFlags({"-a", "secret"}), FromFlags({"--requirepas secret"}),
        FromFlags({"--requirepass 'secret"}), FromFile("user default on secret"),
        FromFile("rename-command secret CONFIG")}) {
    EXPECT_FALSE(config.ok());
    EXPECT_EQ(Message(config).find("secret"), std::string::npos) << Message(config);
  }
}

TEST(Config, RemovingACommandByTheNameThatItNoLongerHasIsRefused) {
  EXPECT_EQ(Message(FromFile("rename-command FLUSHALL wipe\nrename-command FLUSHALL \"\"")),
            "redis.conf:2: rename-command: that command has been renamed already");
  EXPECT_TRUE(FromFile("rename-command FLUSHALL wipe\nrename-command wipe \"\"").ok());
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

TEST(Config, AFlagMayShareOneArgumentWithItsValues) {
  const Config config = FromFlags({"--appendonly no", "--save \"\"", "--requirepass 'a b=c'",
                                   "--bind 127.0.0.1", "::1", "--port ", "7000", "--dir=my data"})
                            .value();
  EXPECT_FALSE(config.durable());
  EXPECT_EQ(config.server.password, "a b=c");
  EXPECT_EQ(config.server.bind, (Strings{"127.0.0.1", "::1"}));
  EXPECT_EQ(config.server.port, 7000);
  EXPECT_EQ(config.dir, "my data");
}

TEST(Config, MustExistNeedsNoValue) {
  EXPECT_FALSE(FromFlags({}).value().must_exist);
  EXPECT_TRUE(FromFlags({"--must-exist", "--port", "1"}).value().must_exist);
  EXPECT_TRUE(FromFile("must-exist yes").value().must_exist);
  EXPECT_FALSE(FromFlags({"--must-exist", "--must-exist", "no"}).value().must_exist);
}

// The SHA-256 of "pw", as Redis writes it.
const std::string kDigest = "30c952fab122c3f9759f02a6d95c3758b246b4fee239957b2d4fee46e26170c4";

TEST(Config, ADefaultUserWhoMayDoEverythingIsAccepted) {
  for (const std::string rules :
       {"on nopass sanitize-payload ~* &* +@all", "on nopass sanitize-payload ~* &* alldbs +@all",
        "on nopass ~* &* +@all", "on nopass ~* +@all", "ON NOPASS allkeys allchannels allcommands",
        "reset on >pw nopass resetchannels &* %RW~* -@all +@all"}) {
    const absl::StatusOr<Config> config = FromFile("user default " + rules);
    ASSERT_EQ(Message(config), "") << rules;
    EXPECT_TRUE(config->server.password_digests.empty()) << rules;
  }
  for (const std::string& passwords :
       Strings{"#" + kDigest, ">pw", ">old >pw <old", "nopass >pw"}) {
    const Config config = FromFile("user default on " + passwords + " ~* &* +@all").value();
    EXPECT_EQ(config.server.password_digests, std::vector{resp::Sha256("pw")}) << passwords;
  }
}

TEST(Config, ADefaultUserWithAnyRestrictionIsRefused) {
  const auto refused = [](const std::string& rules) {
    return Message(FromFile("user default " + rules)).ends_with("not hold; use requirepass");
  };
  for (const std::string rules :
       {"", "nopass ~* +@all", "on ~* +@all", "on nopass +@all", "on nopass ~* +get",
        "on nopass ~app:* +@all", "on nopass %R~* +@all", "on nopass ~* &news +@all"}) {
    EXPECT_TRUE(refused(rules)) << rules;
  }
  for (const std::string more :
       {"off", "-flushall", "-@dangerous", "nocommands", "resetkeys", "resetchannels", "resetdbs",
        "db=0", "resetpass", "<pw", "reset"}) {
    EXPECT_TRUE(refused("on #" + kDigest + " ~* &* +@all " + more)) << more;
  }
}

TEST(Config, TheDefaultUsersPasswordOverridesOnlyTheSameFilesRequirepass) {
  Config config = FromFile("user default on >new ~* +@all\nrequirepass old").value();
  EXPECT_EQ(config.server.password, "");
  EXPECT_NE(config.password_note, nullptr);
  ASSERT_TRUE(Apply(ParseFlags(Strings{"--requirepass", ""}).value(), config).ok());
  EXPECT_EQ(config.server.password_digests, std::vector{resp::Sha256("new")});
  ASSERT_TRUE(Apply(ParseFlags(Strings{"--requirepass", "flag"}).value(), config).ok());
  EXPECT_EQ(config.server.password, "flag");
  EXPECT_TRUE(config.server.password_digests.empty());
}

TEST(Config, NopassDoesNotCancelRequirepass) {
  EXPECT_EQ(FromFile("requirepass pw\nuser default on nopass ~* +@all").value().server.password,
            "pw");
}

}  // namespace
}  // namespace once::server
