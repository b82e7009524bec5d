// What the remote store makes of URLs, options and servers' words, with no server.

#include <gtest/gtest.h>

#include <string>

#include "once/remote.h"
#include "remote/connection.h"
#include "remote/layout.h"
#include "remote/server_info.h"
#include "remote/topology.h"
#include "remote/url.h"
#include "rules/request_name.h"

namespace once::remote {
namespace {

std::string Describe(std::string_view text) {
  const Url url = ParseUrl(text).value();
  return std::string(url.native ? "native " : "") + (url.tls ? "tls " : "") + url.user + "|" +
         url.password + "|" + url.address.ToString() + "|" + std::to_string(url.database);
}

TEST(Url, IsReadAsPeopleWriteIt) {
  EXPECT_EQ(Describe("redis://localhost"), "||localhost:6379|0");
  EXPECT_EQ(Describe(" REDISS://ann:pw@localhost:7000/3\r\n"), "tls ann|pw|localhost:7000|3");
  EXPECT_EQ(Describe("redis://:p%40%3a@[::1]:1/"), "|p@:|[::1]:1|0");
  EXPECT_EQ(Describe("redis://ann:a@b/c:d?#@localhost"), "ann|a@b/c:d?#|localhost:6379|0");
  EXPECT_EQ(Describe("redis://pw@localhost"), "|pw|localhost:6379|0");
  EXPECT_EQ(Describe("once://localhost/"), "native ||localhost:6379|0");
  EXPECT_EQ(Describe("onces://:pw@localhost:7000"), "native tls |pw|localhost:7000|0");
  EXPECT_EQ(Describe("once+unix:///run/a@/b%20c"), "native ||/run/a@/b c|0");
  EXPECT_EQ(Describe("once+unix://ann:p@w@/run/a@b"), "native ann|p@w|/run/a@b|0");
}

TEST(Url, ABadOneIsRefusedWithoutQuotingIt) {
  for (const char* text : {"",
                           "secret",
                           "http://:secret@localhost",
                           "redis://",
                           "redis://:secret@",
                           "redis://ann:secret",
                           "redis://:secret%zz@localhost",
                           "redis://:secret%4@localhost",
                           "redis://localhost:0",
                           "redis://localhost:65536",
                           "redis://localhost:",
                           "redis://[::1",
                           "redis://[::1]6379",
                           "redis://localhost/secret",
                           "redis://localhost/-1",
                           "redis://localhost?password=secret",
                           "redis://local host",
                           "once://:secret@localhost/0",
                           "once+unix://secret",
                           "once+unix://:secret@",
                           "once+unix:///",
                           "once+unix:///secret%00",
                           "once+unix:///secret?db=1"}) {
    const absl::Status status = ParseUrl(text).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << text;
    EXPECT_EQ(status.ToString().find("secret"), std::string::npos) << text;
  }
}

TEST(Options, BadOnesAreRefusedBeforeConnecting) {
  using std::chrono::milliseconds;
  for (const RemoteOptions& options :
       {RemoteOptions{.key_prefix = "{app}"}, RemoteOptions{.timeout = milliseconds(0)},
        RemoteOptions{.max_connections = 0}, RemoteOptions{.tls_ca_file = "ca.pem"},
        RemoteOptions{.unknown_request_lifetime = milliseconds(0)}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Settings::From("redis://localhost", options).status()));
  }
  EXPECT_TRUE(
      absl::IsInvalidArgument(Settings::From("once://localhost", {.key_prefix = "app:"}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(
      Settings::From("once+unix:///" + std::string(107, 'x'), {}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(
      Settings::From("rediss://localhost", {.tls_ca_file = "no/such/file"}).status()));
}

TEST(Slots, FollowTheClusterSpecification) {
  EXPECT_EQ(SlotOf("123456789"), 0x31c3);
  const Address source = {"10.0.0.1", 1};
  EXPECT_EQ(ParseRedirect("MOVED 1 10.0.0.2:7000", source), (Address{"10.0.0.2", 7000}));
  EXPECT_EQ(ParseRedirect("ASK 1 ::1:7000", source), (Address{"::1", 7000}));
  EXPECT_EQ(ParseRedirect("MOVED 1 :7000", source), (Address{"10.0.0.1", 7000}));
  EXPECT_EQ(ParseRedirect("MOVED 1 ?:7000", source), std::nullopt);
  EXPECT_EQ(ParseRedirect("MOVED", source), std::nullopt);
}

// Processes of different releases share a store, so these names may never change.
TEST(Layout, KeepsItsNames) {
  const Layout layout("once:");
  const std::string text = "3f2b8c1e-7a4d-4e9b-a1c6-5d0e8f7b2a93";
  EXPECT_EQ(layout.TokenKey(*Token::Parse(text)).text, "once:{3f2}t:" + text);
  const RemoteKey request =
      layout.EntryKey(internal::kRequestSpace, internal::RequestName("ann", text).text());
  EXPECT_EQ(request.text, "once:{3f2}q:3:ann:" + text);
  EXPECT_EQ(request.slot, SlotOf("3f2"));
  EXPECT_EQ(layout.FenceKey(request), "once:{3f2}fence");
  EXPECT_EQ(layout.EntryKey(internal::Database(0), "123456789").text, "once:{1c3}k:123456789");
  EXPECT_EQ(layout.EntryKey(internal::kRecordSpace, "123456789").text, "once:{1c3}r:123456789");
  EXPECT_EQ(layout.EntryKey(internal::kLockSpace, "123456789").text, "once:{1c3}l:123456789");
}

TEST(ServerInfo, OnlyAServerKnownToKeepItsKeysIsFit) {
  const std::string recent = "# Server\r\nredis_version:7.2.4\r\n";
  const std::string keeps = "maxmemory_policy:noeviction\r\n";
  EXPECT_TRUE(ReadServerInfo(recent + keeps).ok());
  EXPECT_FALSE(ReadServerInfo(recent).ok());
  EXPECT_FALSE(ReadServerInfo(recent + "maxmemory_policy:volatile-lru\r\n").ok());
  EXPECT_FALSE(ReadServerInfo("# Server\r\nredis_version:6.2.14\r\n" + keeps).ok());
}

ServerInfo InfoWith(const std::string& lines) {
  return ReadServerInfo("redis_version:7.2.4\r\nmaxmemory_policy:noeviction\r\n" + lines).value();
}

TEST(ServerInfo, AnOnlineReplicaThatHasAcknowledgedNothingIsCountedApart) {
  const ReplicaCounts counts = InfoWith(
                                   "slave0:ip=::1,port=1,state=online,offset=1,lag=0\r\n"
                                   "slave1:ip=::1,port=2,state=online,offset=0,lag=0\r\n"
                                   "slave2:ip=::1,port=3,state=wait_bgsave,offset=0,lag=0\r\n")
                                   .replicas;
  EXPECT_EQ(counts.attached, 3);
  EXPECT_EQ(counts.online, 2);
  EXPECT_EQ(counts.acking, 1);
}

TEST(ServerInfo, AReplicaStandsForElectionOnlyForAWhileAfterItLostItsPrimary) {
  const std::string down = "master_link_down_since_seconds:";
  EXPECT_EQ(InfoWith("master_link_status:up").candidacy, Candidacy::kCurrent);
  EXPECT_EQ(InfoWith(down + "0").candidacy, Candidacy::kStale);
  EXPECT_EQ(InfoWith(down + "175").candidacy, Candidacy::kStale);
  EXPECT_EQ(InfoWith(down + "181").candidacy, Candidacy::kNone);
  EXPECT_EQ(InfoWith(down + "-1").candidacy, Candidacy::kNone);
  EXPECT_EQ(InfoWith("loading:1").candidacy, Candidacy::kNone);
  EXPECT_EQ(InfoWith("loading:1\r\n" + down + "5").candidacy, Candidacy::kStale);
}

}  // namespace
}  // namespace once::remote
