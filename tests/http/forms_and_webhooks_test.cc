// The rules for forms, the application's own keys, webhooks and failures, with no framework.

#include <gtest/gtest.h>

#include <chrono>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "http/fingerprint.h"
#include "http/form.h"
#include "once/http.h"
#include "once/testing.h"

namespace once::http {
namespace {

using std::string_view;
using testing::kError;
using testing::kRefused;
using testing::kWon;
using Texts = std::vector<std::string>;

constexpr char kUrlEncoded[] = "application/x-www-form-urlencoded; charset=UTF-8";

Incoming Posted(string_view body, string_view content_type = "") {
  return {"ann", "POST", "/pay?pin=1", {}, {{body}}, content_type};
}

Incoming Multipart(const std::vector<Part>& parts, const std::string& boundary) {
  std::string body;
  for (const Part& part : parts) {
    body.append("--" + boundary + "\r\ncontent-disposition: form-data; name=\"").append(part.name);
    if (!part.filename.empty()) body.append("\"; filename=\"").append(part.filename);
    if (part.content_type.empty()) body.append("\"");
    if (!part.content_type.empty()) body.append("\"\r\nContent-Type: ").append(part.content_type);
    body.append("\r\n\r\n").append(part.content).append("\r\n");
  }
  return Posted(body + "--" + boundary + "--\r\n",
                "Multipart/Form-Data; charset=utf-8; boundary=\"" + boundary + '"');
}

// 0 if the handler may run, which this then pretends to do.
int Serve(const Idempotency& route, const Incoming& request, int handlers_status = 200) {
  Gate gate = route.Begin(request);
  if (!gate.guard) return gate.response.status;
  EXPECT_EQ(route.Finish(gate, {handlers_status}), kWon);
  return 0;
}

TEST(Form, AUrlEncodedFieldIsFoundByItsWholeDecodedName) {
  const auto values = [](string_view body) {
    return FieldValues(Posted(body, kUrlEncoded), "a b");
  };
  EXPECT_EQ(values("x=1&a+b=%41%2b+z&y"), Texts{"A+ z"});
  EXPECT_EQ(values("a%20b=%4%zz%-1%"), Texts{"%4%zz%-1%"});
  EXPECT_EQ(values("xa+b=1&a+bx=2&x=a+b=3"), Texts{});
  EXPECT_EQ(values("a+b&a+b=2&a+b=3"), (Texts{"", "2"}));
  EXPECT_EQ(FieldValues(Posted("a=1", "text/plain"), "a"), Texts{});
}

TEST(Form, RawAndParsedPartsHaveOneFingerprintWhateverTheBoundary) {
  const std::vector<Part> parts = {{"to", "bob"},
                                   {"file", "one\r\n--almost\r\n\r\n", "a; name=b.txt", "text/csv"},
                                   {"empty"},
                                   {"file", "two", "b.txt"}};
  Incoming parsed = Posted("");
  parsed.parts = parts;
  const Fingerprint expected = FingerprintOf(parsed);
  EXPECT_EQ(FingerprintOf(Multipart(parts, "first")), expected);
  EXPECT_EQ(FingerprintOf(Multipart(parts, "a second; one")), expected);
  parsed.body = {};
  EXPECT_EQ(FingerprintOf(parsed), expected);
  for (const auto member : {&Part::name, &Part::content, &Part::filename, &Part::content_type}) {
    std::vector<Part> changed = parts;
    changed[1].*member = "other";
    EXPECT_NE(FingerprintOf(Multipart(changed, "first")), expected);
  }
}

TEST(Form, APreambleAndPaddingAreSkipped) {
  const Incoming request =
      Posted("hello\r\n--b \r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--",
             "multipart/form-data;boundary=b");
  EXPECT_EQ(FieldValues(request, "a"), Texts{"1"});
}

TEST(Form, ACutOrGarbledBodyCountsByItsBytesOrHasPartsWithinThem) {
  const Incoming whole = Multipart({{"a", "1"}, {"b", "2", "b.txt", "text/plain"}}, "b");
  const std::string body(whole.body.front());
  for (std::size_t size = 0; size < body.size() - 2; ++size) {
    const string_view cut = string_view(body).substr(0, size);
    ASSERT_EQ(FingerprintOf(Posted(cut, whole.content_type)), FingerprintOf(Posted(cut))) << size;
  }
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string garbled = body;
    for (int i = 0; i < 3; ++i) {
      const std::size_t at = random() % garbled.size();
      garbled[at] = "\r\n-b\";=\\: "[random() % 10];
    }
    const Incoming request = Posted(garbled, whole.content_type);
    for (const Part& part : ParseMultipart(request).value_or(std::vector<Part>())) {
      for (const string_view text : {part.name, part.content, part.filename, part.content_type}) {
        ASSERT_NE(garbled.find(text), std::string::npos) << garbled;
      }
    }
  }
}

class RouteTest : public ::testing::Test {
 protected:
  Idempotency Route(Policy policy = {}) {
    policy.on_failure = [this](const Failure& failure) { failures.push_back(failure); };
    return Idempotency(test.store(), policy);
  }
  static Incoming Event(string_view body = "attempt 1") {
    Incoming request = Posted(body);
    request.keys = {{"evt_1"}};
    return request;
  }

  testing::TestStore test;
  std::vector<Failure> failures;
};

TEST_F(RouteTest, ATokenMayComeInEitherKindOfForm) {
  const Idempotency route = Route(Policy::IssuedTokens("t"));
  const Incoming encoded = Posted("item=book&t=" + route.Issue("ann").body, kUrlEncoded);
  EXPECT_EQ(Serve(route, encoded, 303), 0);
  EXPECT_EQ(Serve(route, encoded), 303);
  const std::string token = route.Issue("ann").body;
  EXPECT_EQ(Serve(route, Multipart({{"t", token, "a file"}}, "one")), 400);
  EXPECT_EQ(Serve(route, Multipart({{"t", token}, {"t", token}}, "one")), 400);
  EXPECT_EQ(Serve(route, {"ann", "POST", "/pay?t=" + token, {}, {{""}}, kUrlEncoded}), 400);
  EXPECT_EQ(Serve(route, Multipart({{"t", token}}, "one"), 201), 0);
  EXPECT_EQ(Serve(route, Multipart({{"t", token}}, "two")), 201);
}

TEST_F(RouteTest, TheHeaderComesBeforeTheFieldWhichTheDefaultPolicyIgnores) {
  Incoming request = Posted("k=field&Idempotency-Key=field&=field", kUrlEncoded);
  EXPECT_EQ(Serve(Route(), request), 400);
  request.keys = {{"header"}};
  EXPECT_EQ(Route({.field = "k"}).Begin(request).key, "header");
}

TEST_F(RouteTest, TheApplicationMayGiveTheKeyAndTheFingerprint) {
  const auto serve = [&](string_view target, std::string key, std::string fingerprint) {
    Incoming request = Event(target);
    request.target = target;
    request.key = std::move(key);
    request.fingerprint = std::move(fingerprint);
    return Serve(Route(), request, 201);
  };
  const std::string key = "order \"7\", caf\xc3\xa9";
  const std::string large(1 << 20, 'x');
  EXPECT_EQ(serve("/pay?sent=1", key, large), 0);
  EXPECT_EQ(serve("/pay?sent=2", key, large), 201);
  EXPECT_EQ(serve("/pay?sent=1", key, "other"), 422);
  EXPECT_EQ(serve("/refund", key, large), 422);
  EXPECT_EQ(serve("/pay", "", ""), 400);
  EXPECT_EQ(serve("/pay", std::string(4097, 'k'), ""), 400);
}

TEST_F(RouteTest, AWebhookRunsUntilItSucceedsAndThenNoMore) {
  for (const int failure : {503, 400, 302}) {
    EXPECT_EQ(Serve(Route(Policy::Webhooks()), Event(), failure), 0);
  }
  EXPECT_EQ(Serve(Route(Policy::Webhooks()), Event("attempt 4"), 204), 0);
  test.Advance(std::chrono::days(29));
  test.Reopen();
  EXPECT_EQ(Serve(Route(Policy::Webhooks()), Event("attempt 5")), 204);
}

TEST_F(RouteTest, ADeadWorkersEventRunsAgainOnceItsLeaseHasEnded) {
  Gate dead = Route(Policy::Webhooks()).Begin(Event());
  test.Reopen();
  const Idempotency route = Route(Policy::Webhooks());
  EXPECT_EQ(Serve(route, Event()), 409);
  test.Advance(std::chrono::seconds(31));
  EXPECT_EQ(Serve(route, Event("attempt 3")), 0);
}

TEST_F(RouteTest, ASlowWorkersFailureDoesNotUndoAnothersSuccess) {
  const Idempotency route = Route(Policy::Webhooks());
  Gate slow = route.Begin(Event());
  test.Advance(std::chrono::seconds(31));
  EXPECT_EQ(Serve(route, Event()), 0);
  EXPECT_EQ(route.Finish(slow, {503}), kRefused);
  EXPECT_TRUE(absl::IsAborted(failures.at(0).cause));
  EXPECT_EQ(Serve(route, Event()), 200);
}

TEST_F(RouteTest, AWebhookWhoseResponseDidNotFitIsStillAcknowledged) {
  const Idempotency route = Route(Policy::Webhooks());
  Gate gate = route.Begin(Event());
  test.Fill();
  EXPECT_EQ(route.Finish(gate, {202}), kWon);
  EXPECT_EQ(Serve(route, Event()), 200);
}

TEST_F(RouteTest, AWebhooksFailureCannotBeStoredByHand) {
  EXPECT_THROW(static_cast<void>(Route(Policy::Webhooks()).Encode({503})), std::invalid_argument);
}

TEST_F(RouteTest, TheCallbackFormsFollowTheSameRules) {
  const Idempotency route = Route(Policy::Webhooks());
  std::vector<Outcome> outcomes;
  const auto deliver = [&](int status, bool store_fails) {
    route.Begin(Event(), [&](Gate gate) {
      if (store_fails) test.Fail();
      route.Finish(gate, {status}, [&](const Outcome& outcome) { outcomes.push_back(outcome); });
    });
    test.Heal();
    test.Advance(std::chrono::seconds(31));
    return outcomes.back();
  };
  EXPECT_EQ(deliver(500, false), kWon);
  EXPECT_EQ(deliver(200, true), kError);
  EXPECT_EQ(deliver(200, false), kWon);
  EXPECT_EQ(deliver(200, false), kError);  // The gate has a replay, and no guard.
  ASSERT_EQ(failures.size(), 1U);
  EXPECT_EQ(failures[0].step, Failure::kComplete);
  EXPECT_EQ(failures[0].key, "evt_1");
}

TEST_F(RouteTest, TheHookHearsOfEachFailedStepAndOfNoToken) {
  const Idempotency route = Route(Policy::IssuedTokens("t"));
  const std::string token = route.Issue("ann").body;
  const Incoming request = Posted("t=" + token, kUrlEncoded);
  Gate gate = route.Begin(request);
  EXPECT_EQ(Serve(route, request), 409);
  const absl::Status cause = absl::UnavailableError("down");
  test.Fail(cause);
  EXPECT_EQ(route.Issue("ann").status, 503);
  EXPECT_EQ(Serve(route, request), 503);
  EXPECT_EQ(route.Finish(gate, {}), kError);
  EXPECT_EQ(route.Release(gate), kError);
  std::vector<Failure::Step> steps;
  for (const Failure& failure : failures) {
    steps.push_back(failure.step);
    EXPECT_EQ(failure.cause, cause);
    EXPECT_EQ(failure.caller, "ann");
    EXPECT_EQ(failure.key, "");
  }
  EXPECT_EQ(steps,
            (std::vector{Failure::kIssue, Failure::kBegin, Failure::kComplete, Failure::kRelease}));
  EXPECT_EQ(failures.back().route, "POST /pay");
  test.Heal();
  EXPECT_EQ(route.Finish(gate, {}), kWon);
}

TEST(Failure, AClientsTextStaysOnOneLine) {
  EXPECT_EQ(Failure({.cause = absl::UnavailableError("down"), .caller = "a\n\"b"}).ToString(),
            R"(could not begin a request, so it did not run; caller "a\n\"b"; )"
            R"(cause "UNAVAILABLE: down")");
}

}  // namespace
}  // namespace once::http
