#include <gtest/gtest.h>

#include <future>
#include <string>
#include <vector>

#include "http/headers.h"
#include "once/http.h"
#include "support/fake_time.h"

namespace once::http {
namespace {

using Headers = decltype(Response::headers);

class IdempotencyTest : public testing::Test {
 protected:
  [[nodiscard]] Incoming Pay() const { return {"alice", "POST", "/pay?pin=1", {&key, 1}, {}}; }
  static std::string Code(const Gate& gate) {
    const std::string& body = gate.response.body;
    const std::size_t start = body.find(R"("code":")") + 8;
    return std::to_string(gate.response.status) + " " +
           body.substr(start, body.find('"', start) - start);
  }
  // What a retry gets once an operator has resolved the request with `stored`.
  Gate ResolvedWith(std::string_view stored) {
    const std::string name = std::to_string(++count_);
    key = name;
    const std::uint64_t fence = once.Begin(Pay()).guard->fence();
    EXPECT_TRUE(store.requests().ResolveAsDone("alice", key, fence, stored).won());
    return once.Begin(Pay());
  }

  internal::FakeTime time;
  Store store = internal::StoreOn(time);
  Idempotency once{store};
  std::string_view key = "k";

 private:
  int count_ = 0;
};

TEST(KeyHeaderTest, TakesQuotedAndBareKeysAndNothingElse) {
  EXPECT_EQ(ParseKeyHeader(" \"a-1\"\t"), "a-1");
  EXPECT_EQ(ParseKeyHeader("a/+=1"), "a/+=1");
  EXPECT_EQ(ParseKeyHeader(R"("a, \"b\" \\")"), R"(a, "b" \)");
  EXPECT_TRUE(ParseKeyHeader(std::string(255, 'k')));
  EXPECT_FALSE(ParseKeyHeader(std::string(256, 'k')));
  for (const char* bad : {"", " ", "\"", "\"\"", "\"a", "a\"", "a b", "a,b", R"("a", "b")",
                          R"("a\")", R"("a\n")", "a\r\nb", "\"a\tb\"", "caf\xc3\xa9"}) {
    EXPECT_EQ(ParseKeyHeader(bad), std::nullopt) << bad;
  }
}

TEST(KeyHeaderTest, IgnoresTheParametersOfAQuotedKey) {
  for (const char* good : {R"("abc";x=1)", R"("abc";x)", R"("abc"; *a_1=-1.25;b=?0;c=:aGk=:)",
                           R"("abc";x="a;\"b\", c")", R"("abc";x=Text/plain:1 )"}) {
    EXPECT_EQ(ParseKeyHeader(good), "abc") << good;
  }
  for (const char* bad :
       {R"("abc";)", R"("abc" ;x)", R"("abc";X=1)", R"("abc";x=)", R"("abc";1)", R"("abc";x=1.)",
        R"("abc";x=1.2345)", R"("abc";x=1234567890123456)", R"("abc";x=?2)", R"("abc";x=:a)",
        R"("abc";x="a)", R"("abc";x=1, "d")", R"("abc"x)", R"("";x=1)"}) {
    EXPECT_EQ(ParseKeyHeader(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(ParseKeyHeader("abc;x=1"), "abc;x=1");
}

TEST_F(IdempotencyTest, AReplayHasEveryLineOfTheHeadersThatAStatusNeeds) {
  Headers headers = {{"WWW-Authenticate", "Bearer"},
                     {"Allow", ""},
                     {"www-authenticate", R"(Basic realm="a, b")"},
                     {"Retry-After", "120"},
                     {"Proxy-Authenticate", "Basic"},
                     {"Content-Range", "bytes */7"},
                     {"Upgrade", "HTTP/3.0"},
                     {"Cache-Control", "no-store"}};
  Response first{401, headers};
  first.headers.emplace_back("Set-Cookie", "session=1");
  ASSERT_TRUE(once.Begin(Pay()).guard->Complete(once.Encode(first)).won());
  headers.emplace_back("Idempotent-Replayed", "true");
  EXPECT_EQ(once.Begin(Pay()).response.headers, headers);
}

TEST_F(IdempotencyTest, ARequestMadeFromTemporariesKeepsItsTexts) {
  const auto text = [](char c) { return std::string(40, c); };
  const Incoming incoming{.caller = text('c'),
                          .method = text('m'),
                          .target = text('t'),
                          .keys = std::vector<std::string_view>{text('k')},
                          .body = {{text('a'), text('b')}}};
  const std::string named_key = text('k');
  const std::string a = text('a');
  const std::string b = text('b');
  const std::vector<std::string_view> body = {a, b};
  key = named_key;
  const Incoming same{text('c'), text('m'), text('t'), {&key, 1}, body};
  EXPECT_EQ(same.body.data(), body.data());
  ASSERT_TRUE(once.Begin(incoming).guard->Complete("201").won());
  EXPECT_EQ(once.Begin(same).response.status, 201);
}

TEST_F(IdempotencyTest, AWaitOutlivesTheObjectThatBeganIt) {
  Gate first = once.Begin(Pay());
  std::promise<Response> promise;
  std::future<Response> duplicate = promise.get_future();
  Idempotency(store, {.wait = std::chrono::minutes(5)})
      .Begin(Pay(), [promise = std::move(promise)](const Gate& gate) mutable {
        promise.set_value(gate.response);
      });
  ASSERT_TRUE(first.guard->Complete("201\r\nLocation: /7\r\n\r\n").won());
  EXPECT_EQ(duplicate.get().headers.at(0).second, "/7");
}

TEST_F(IdempotencyTest, TheStoredEncodingIsTheDocumentedOne) {
  EXPECT_EQ(once.Encode({201, {{"location", "/7"}, {"ETag", "a\r\nSet-Cookie: b"}}, "Paid"}),
            "201\r\nlocation: /7\r\n\r\nPaid");
}

TEST_F(IdempotencyTest, TheStoredFingerprintStaysTheSameAcrossVersions) {
  ASSERT_TRUE(once.Begin(Pay()).guard);
  const std::string digest(
      "\x37\xe0\x0a\x45\xd0\xa9\x09\x65\xd9\xcd\x7d\x7d\x62\x77\x12\xb7"
      "\x79\xe7\x93\x15\x9d\x2f\xb2\x68\x40\x78\x37\xf5\xf4\x1e\xd9\x14",
      32);
  EXPECT_EQ(store.requests().Begin({"alice", "k", digest}).answer.kind, Answer::Kind::kUnknown);
}

TEST_F(IdempotencyTest, AnOperatorWritesAResponseByHand) {
  const Response response =
      ResolvedWith("201\nContent-Type:text/plain\nContent-Length: 9\n\nPaid\n\n").response;
  EXPECT_EQ(response.status, 201);
  EXPECT_EQ(response.headers,
            (Headers{{"Content-Type", "text/plain"}, {"Idempotent-Replayed", "true"}}));
  EXPECT_EQ(response.body, "Paid\n\n");
  EXPECT_EQ(ResolvedWith("204").response.status, 204);
  for (const char* unreadable : {"", "paid", "99", "200 OK", "200\nPaid"}) {
    EXPECT_EQ(Code(ResolvedWith(unreadable)), "410 done") << unreadable;
  }
}

TEST_F(IdempotencyTest, TheNoteNamesTheRouteButNotItsQuery) {
  ASSERT_TRUE(once.Begin(Pay()).guard);
  EXPECT_EQ(store.requests().Inspect("alice", "k")->value().note, "POST /pay");
}

TEST_F(IdempotencyTest, AStoreOutageIs503AndNeverAllows) {
  const Idempotency full(internal::StoreOn(time, {.max_memory_bytes = 1}));
  EXPECT_EQ(Code(full.Begin(Pay())), "503 unavailable");
  EXPECT_FALSE(full.Begin(Pay()).guard);
  EXPECT_EQ(full.Issue("alice").status, 503);
  EXPECT_EQ(Code(Idempotency(store, {.lease = {}}).Begin(Pay())), "500 misconfigured");
}

TEST_F(IdempotencyTest, AnExceptionIsStoredOnlyAsA4xx) {
  for (const bool by_callback : {false, true}) {
    for (const int status : {200, 302, 404, 500}) {
      const std::string name = std::to_string(status) + (by_callback ? "c" : "");
      key = name;
      Gate first = once.Begin(Pay());
      const Response made = {.status = status, .threw = true};
      const auto expect_won = [](const Outcome& outcome) { EXPECT_TRUE(outcome.won()); };
      by_callback ? once.Finish(first, made, expect_won) : expect_won(once.Finish(first, made));
      const Gate retry = once.Begin(Pay());
      EXPECT_EQ(retry.response.status, status == 404 ? 404 : 409);
      EXPECT_EQ(retry.unknown, status != 404);
      EXPECT_EQ(retry.key, retry.unknown ? name : "");
    }
  }
}

TEST_F(IdempotencyTest, AnEventLoopsDuplicateWaitsForTheResponse) {
  Policy policy = Policy::IssuedTokens();
  policy.wait = std::chrono::minutes(5);
  const Idempotency patient(store, policy);
  std::string token;
  patient.Issue("alice", [&](const Response& response) { token = response.body; });
  key = token;
  Gate first = patient.Begin(Pay());
  std::promise<Response> duplicate;
  patient.Begin(Pay(), [&](const Gate& gate) { duplicate.set_value(gate.response); });
  ASSERT_TRUE(first.guard->Complete(patient.Encode({.body = "paid"})).won());
  EXPECT_EQ(duplicate.get_future().get().body, "paid");
  store.backend().timer().Stop();  // The callback may still be inside `set_value`.
}

}  // namespace
}  // namespace once::http
