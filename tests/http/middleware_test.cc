// Over real connections to a cpp-httplib server on the loopback interface.

#include <gtest/gtest.h>
#include <httplib.h>

#include <atomic>
#include <future>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "once/httplib.h"
#include "support/fake_time.h"

namespace once::http {
namespace {

struct FormPart {
  std::string name, content, filename, content_type;
};
using Form = std::vector<FormPart>;

// Returns false if this version of cpp-httplib has no file responses.
bool SendFile(auto& response) {
  if constexpr (requires { response.set_file_content(__FILE__); }) {
    response.set_file_content(__FILE__);
    return true;
  }
  return false;
}

class MiddlewareTest : public testing::Test {
 protected:
  MiddlewareTest() {
    const auto user = [](const httplib::Request& request) {
      return request.get_header_value("User");
    };
    const auto pay = [this](const httplib::Request& request, httplib::Response& response,
                            Attempt& attempt) { Pay(request, response, attempt); };
    const Middleware once(store, user, {.max_body_bytes = 100});
    const Middleware form(store, user, Policy::IssuedTokens());
    server_.Post("/pay.*", once(pay)).Put("/pay", once(pay));
    server_.Get("/token", form.Issuer()).Post("/form", form(pay));
    server_.Post("/plain", once([](const httplib::Request&, httplib::Response& response) {
                   response.body = "plain";
                 }));
    const Readers id_in_query = {.key = [](const httplib::Request& request) {
      return request.has_param("id") ? request.get_param_value("id") : throw std::exception();
    }};
    server_.Post("/events", Middleware(store, user, Policy::Webhooks(), id_in_query)(pay));
    const Readers whole_euros = {.fingerprint = [](const httplib::Request& request) {
      return request.body.substr(0, request.body.find('.'));
    }};
    server_.Post("/rounded", Middleware(store, user, {}, whole_euros)(pay));
    server_.set_tcp_nodelay(true);
    port = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }
  ~MiddlewareTest() override { server_.stop(); }

  void Pay(const httplib::Request& request, httplib::Response& response, Attempt& attempt) {
    if (request.body == "bad form") {
      attempt.nothing_happened = true;
      response.status = 400;
      return;
    }
    const int charge = ++charges;
    if (request.body == "throw") throw std::runtime_error("the receipt failed");
    if (request.body == "slow") may_finish.get_future().wait();
    response.status = request.body == "fail" ? 500 : 201;
    response.set_header("Set-Cookie", "session=1");
    response.set_header("Location", "/charges/" + std::to_string(charge));
    for (const char* language : {"en", "de", "fr"})
      response.set_header("Content-Language", language);
    if (request.body == "file" && SendFile(response)) return;
    if (request.body == "stream") {
      return response.set_content_provider(
          2, "text/plain",
          [](size_t, size_t, httplib::DataSink& sink) { return sink.write("ab", 2); });
    }
    response.set_content(request.body == "large" ? std::string(101, 'x') : "paid", "text/plain");
  }

  [[nodiscard]] httplib::Client Connect() const {
    httplib::Client client("127.0.0.1", port);
    client.set_tcp_nodelay(true);
    client.set_read_timeout(std::chrono::minutes(2));
    return client;
  }
  static httplib::Headers Keyed(const std::string& key = "k", const std::string& user = "alice") {
    return {{"User", user}, {"idempotency-key", key}};
  }
  httplib::Response Post(const std::string& body = "10 EUR",
                         const httplib::Headers& headers = Keyed(), const char* target = "/pay") {
    return Checked(Connect().Post(target, headers, body, "text/plain"));
  }
  // Writes the body itself, since the client's type for a form differs between versions.
  httplib::Response Upload(const Form& form, const std::string& boundary,
                           const char* target = "/pay") {
    std::string body;
    for (const auto& [name, content, filename, content_type] : form) {
      body += "--" + boundary + "\r\nContent-Disposition: form-data; name=\"" + name + '"';
      if (!filename.empty()) body += "; filename=\"" + filename + '"';
      if (!content_type.empty()) body += "\r\nContent-Type: " + content_type;
      body += "\r\n\r\n" + content + "\r\n";
    }
    return Checked(Connect().Post(target, Keyed(), body + "--" + boundary + "--\r\n",
                                  "multipart/form-data; boundary=" + boundary));
  }
  static httplib::Response Checked(const httplib::Result& result) {
    return result ? *result : throw std::runtime_error("no response");
  }
  static bool IsProblem(const httplib::Response& response, int status, const std::string& code) {
    return response.status == status &&
           response.get_header_value("Content-Type") == "application/problem+json" &&
           response.body.find(R"("code":")" + code + '"') != std::string::npos;
  }

  internal::FakeTime time;
  Store store = internal::StoreOn(time);
  std::atomic<int> charges = 0;
  std::promise<void> may_finish;
  int port = 0;

 private:
  httplib::Server server_;
  std::jthread thread_;
};

TEST_F(MiddlewareTest, AReplayIsMarkedAndCarriesOnlyListedHeaders) {
  const httplib::Response first = Post();
  EXPECT_EQ(first.body, "paid");
  EXPECT_TRUE(first.has_header("Set-Cookie"));
  EXPECT_FALSE(first.has_header("Idempotent-Replayed"));
  const httplib::Response retry = Post("10 EUR", Keyed("\"k\""));
  EXPECT_EQ(retry.status, 201);
  EXPECT_EQ(retry.body, "paid");
  EXPECT_EQ(retry.get_header_value("Location"), "/charges/1");
  EXPECT_EQ(retry.get_header_value("Idempotent-Replayed"), "true");
  EXPECT_FALSE(retry.has_header("Set-Cookie"));
  EXPECT_EQ(charges, 1);
}

TEST_F(MiddlewareTest, TheLinesOfOneHeaderAreReplayedInTheirOrder) {
  const auto languages = [](const httplib::Response& response) {
    const auto [begin, end] = response.headers.equal_range("Content-Language");
    return std::vector(begin, end);
  };
  const auto first = languages(Post());
  EXPECT_EQ(first.size(), 3U);
  EXPECT_EQ(languages(Post()), first);
}

TEST_F(MiddlewareTest, AHandlerThatSetsNoStatusIsReplayedAs200) {
  Post("", Keyed(), "/plain");
  const httplib::Response retry = Post("", Keyed(), "/plain");
  EXPECT_EQ(retry.status, 200);
  EXPECT_EQ(retry.body, "plain");
}

TEST_F(MiddlewareTest, ARangeCutsNeitherTheFirstResponseNorItsReplay) {
  httplib::Headers headers = Keyed();
  headers.emplace("Range", "bytes=0-1");
  for (int i = 0; i < 2; ++i) {
    const httplib::Response response = Post("", headers, "/plain");
    EXPECT_EQ(response.status, 200);
    EXPECT_EQ(response.body, "plain");
  }
}

TEST_F(MiddlewareTest, RequestsWithoutOneGoodKeyAndACallerDoNotRun) {
  EXPECT_TRUE(IsProblem(Post("", {{"User", "alice"}}), 400, "missing"));
  EXPECT_TRUE(IsProblem(Post("", Keyed("\"\"")), 400, "malformed"));
  httplib::Headers two = Keyed();
  two.emplace("Idempotency-Key", "other");
  EXPECT_TRUE(IsProblem(Post("", two), 400, "malformed"));
  EXPECT_TRUE(IsProblem(Post("", {{"Idempotency-Key", "k"}}), 403, "anonymous"));
  EXPECT_EQ(charges, 0);
}

TEST_F(MiddlewareTest, AnotherTenantsKeyIsAnotherRequest) {
  Post();
  EXPECT_EQ(Post("10 EUR", Keyed("k", "bob")).get_header_value("Location"), "/charges/2");
}

TEST_F(MiddlewareTest, TheFingerprintCoversMethodPathQueryAndBody) {
  Post();
  EXPECT_TRUE(IsProblem(Post("99 EUR"), 422, "mismatch"));
  EXPECT_EQ(Post("10 EUR", Keyed(), "/pay/2").status, 422);
  EXPECT_EQ(Post("10 EUR", Keyed(), "/pay?to=bob").status, 422);
  EXPECT_EQ(Post(" EUR", Keyed(), "/pay10").status, 422);
  EXPECT_EQ(Checked(Connect().Put("/pay", Keyed(), "10 EUR", "text/plain")).status, 422);
  EXPECT_EQ(charges, 1);
}

TEST_F(MiddlewareTest, EveryFieldAndFileOfAFormCountsButItsBoundaryDoesNot) {
  const Form form = {{"amount", "10", "", "text/plain"}, {"receipt", "one", "a.txt", "text/plain"}};
  Upload(form, "first");
  EXPECT_TRUE(Upload(form, "second").has_header("Idempotent-Replayed"));
  for (std::size_t part = 0; part < form.size(); ++part) {
    for (const auto member :
         {&FormPart::name, &FormPart::content, &FormPart::filename, &FormPart::content_type}) {
      Form changed = form;
      changed[part].*member += "x";
      EXPECT_TRUE(IsProblem(Upload(changed, "first"), 422, "mismatch")) << changed[part].*member;
    }
  }
  EXPECT_EQ(charges, 1);
}

TEST_F(MiddlewareTest, AFormHasTheFingerprintThatTheFirstReleaseStored) {
  const std::string fingerprint(
      "\xb4\xcf\x09\x83\x57\x92\x7d\x42\x8b\xeb\x0c\x93\x87\xfb\x48\x32"
      "\xae\x10\x37\x50\x05\x40\xd7\xc0\x0a\x67\xcf\xb3\xcb\xb7\x2f\x8b",
      32);
  Admission first =
      store.requests().Begin({.scope = "alice", .key = "k", .fingerprint = fingerprint});
  ASSERT_TRUE(first.guard.value().Complete("201\r\n\r\npaid before").won());
  const Form form = {{"to", "bob", "", "text/plain"},
                     {"receipt", "one", "a.txt", "text/plain"},
                     {"amount", "10", "", ""},
                     {"receipt", "two", "b.txt", ""}};
  EXPECT_EQ(Upload(form, "boundary").body, "paid before");
}

TEST_F(MiddlewareTest, TheResultIsStoredWhetherOrNotAnyoneIsListening) {
  httplib::Client leaving = Connect();
  std::jthread first([&] { EXPECT_FALSE(leaving.Post("/pay", Keyed(), "slow", "text/plain")); });
  while (charges == 0) std::this_thread::yield();
  leaving.stop();
  first.join();
  const httplib::Response early = Post("slow");
  EXPECT_TRUE(IsProblem(early, 409, "running"));
  EXPECT_EQ(early.get_header_value("Retry-After"), "1");
  may_finish.set_value();
  while (Post("slow").status == 409) std::this_thread::yield();
  EXPECT_EQ(Post("slow").body, "paid");
  EXPECT_EQ(charges, 1);
}

TEST_F(MiddlewareTest, NeitherAnExceptionNorA500Releases) {
  EXPECT_EQ(Post("throw").status, 500);
  EXPECT_TRUE(IsProblem(Post("throw"), 409, "unknown"));
  EXPECT_FALSE(Post("throw").has_header("Retry-After"));
  Post("fail", Keyed("other"));
  EXPECT_EQ(Post("fail", Keyed("other")).status, 500);
  EXPECT_EQ(charges, 2);
}

TEST_F(MiddlewareTest, ALargeOrStreamedBodyIsSentOnceAndReplayedAsOmitted) {
  for (const char* kind : {"large", "stream"}) {
    EXPECT_NE(Post(kind, Keyed(kind)).body, "");
    const httplib::Response retry = Post(kind, Keyed(kind));
    EXPECT_EQ(retry.status, 201);
    EXPECT_EQ(retry.body, "");
    EXPECT_EQ(retry.get_header_value("Idempotent-Body-Omitted"), "true");
  }
  EXPECT_EQ(charges, 2);
}

TEST_F(MiddlewareTest, AFileIsSentOnceAndReplayedAsOmitted) {
  if (httplib::Response probe; !SendFile(probe)) GTEST_SKIP() << "this cpp-httplib sends no files";
  EXPECT_NE(Post("file").body, "");
  const httplib::Response retry = Post("file");
  EXPECT_EQ(retry.status, 201);
  EXPECT_EQ(retry.get_header_value("Idempotent-Body-Omitted"), "true");
  EXPECT_EQ(charges, 1);
}

TEST_F(MiddlewareTest, AnIssuedTokenSurvivesARejectedFormAndPaysOnce) {
  EXPECT_EQ(Checked(Connect().Get("/token")).status, 403);
  const httplib::Response issued = Checked(Connect().Get("/token", {{"User", "alice"}}));
  EXPECT_EQ(issued.get_header_value("Cache-Control"), "no-store");
  const auto submit = [&](const char* body, const char* user, const std::string& token) {
    return Post(body, {{"User", user}, {"idempotentToken", token}}, "/form");
  };
  EXPECT_TRUE(IsProblem(submit("10 EUR", "alice", "forged"), 409, "invalid"));
  EXPECT_TRUE(IsProblem(submit("10 EUR", "bob", issued.body), 409, "invalid"));
  EXPECT_EQ(submit("bad form", "alice", issued.body).status, 400);
  EXPECT_EQ(submit("10 EUR", "alice", issued.body).status, 201);
  EXPECT_TRUE(submit("10 EUR", "alice", issued.body).has_header("Idempotent-Replayed"));
  EXPECT_EQ(charges, 1);
}

TEST_F(MiddlewareTest, AnIssuedTokenMayComeInAFormField) {
  const auto issue = [&] { return Checked(Connect().Get("/token", Keyed())).body; };
  const std::string fields = "item=book&idempotentToken=" + issue();
  const Form form = {{"idempotentToken", issue(), "", ""}, {"receipt", "one", "a.txt", ""}};
  for (const char* boundary : {"first", "second"}) {
    EXPECT_EQ(Checked(Connect().Post("/form", Keyed(), fields, "application/x-www-form-urlencoded"))
                  .status,
              201);
    EXPECT_EQ(Upload(form, boundary, "/form").status, 201);
  }
  EXPECT_EQ(charges, 2);
}

TEST_F(MiddlewareTest, AWebhookRunsAgainAfterAFailureOrAnException) {
  EXPECT_EQ(Post("fail", Keyed("1"), "/events?id=7").status, 500);
  EXPECT_EQ(Post("throw", Keyed("2"), "/events?id=7").status, 500);
  EXPECT_EQ(Post("good", Keyed("3"), "/events?id=7").status, 201);
  EXPECT_EQ(Post("again", Keyed("4"), "/events?id=7").status, 201);
  EXPECT_EQ(charges, 3);
}

TEST_F(MiddlewareTest, TheApplicationsReadersSeeOnlyIdentifiedCallers) {
  EXPECT_EQ(Post("", Keyed(), "/events").status, 500);
  EXPECT_TRUE(IsProblem(Post("", {}, "/events"), 403, "anonymous"));
  EXPECT_EQ(Post("10.1", Keyed(), "/rounded").status, 201);
  EXPECT_EQ(Post("10.2", Keyed(), "/rounded").status, 201);
  EXPECT_EQ(Post("11.1", Keyed(), "/rounded").status, 422);
  EXPECT_EQ(charges, 1);
}

TEST(Attempt, ACopyKeepsItsTextsAfterTheHandlerHasReturned) {
  Attempt kept;
  const Middleware once(Store::InMemory(), [](const httplib::Request&) { return "alice"; });
  const Middleware::Handler route =
      once([&kept](const httplib::Request&, httplib::Response&, Attempt& attempt) {
        if (kept.fence == 0) kept = attempt;
      });
  for (const char* key : {"first", "other"}) {
    httplib::Request request;
    request.set_header("Idempotency-Key", key);
    httplib::Response response;
    route(request, response);
  }
  EXPECT_EQ(std::string(kept.caller), "alice");
  EXPECT_EQ(std::string(kept.key), "first");
}

}  // namespace
}  // namespace once::http
