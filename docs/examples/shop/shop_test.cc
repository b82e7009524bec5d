// Tests what a real store makes hard to arrange: hours that pass, and a store that fails.
// docs/testing.md explains `TestStore`.

#include "shop.h"

#include <gtest/gtest.h>
#include <httplib.h>

#include <chrono>
#include <string>
#include <thread>

#include "once/testing.h"

namespace shop {
namespace {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""ms;

// A text member of one of the shop's replies.
std::string Member(const httplib::Result& reply, const std::string& name) {
  const std::string before = '"' + name + R"(":")";
  const std::string rest = reply->body.substr(reply->body.find(before)).substr(before.size());
  return rest.substr(0, rest.find('"'));
}

class ShopTest : public testing::Test {
 protected:
  ShopTest() {
    shop_.AddRoutes(server_);
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }
  ~ShopTest() override { server_.stop(); }

  httplib::Result Get(const std::string& path, const httplib::Headers& headers = {}) {
    return client_.Get(path, headers);
  }
  httplib::Result Post(const std::string& path, const httplib::Params& form,
                       const httplib::Headers& headers = {}) {
    return client_.Post(path, headers, form);
  }

  std::string Order() { return Member(Post("/orders", {}, {{"Idempotency-Key", "1"}}), "order"); }
  int Pay(const std::string& order, const std::string& token) {
    const httplib::Params form = {{"card", "4242424242424242"}, {"idempotentToken", token}};
    return Post("/orders/" + order + "/pay", form)->status;
  }

  std::string MailedCode() {
    return Member(Post("/sign-in/mail", {{"email", "ann@example.com"}}), "code");
  }
  httplib::Result UseCode(const std::string& code) {
    return Post("/sign-in/code", {{"email", "ann@example.com"}, {"code", code}});
  }

  once::testing::TestStore test;
  Payments payments{":memory:"};

 private:
  Shop shop_{test.store(), payments, {.bank = 0ms}};
  httplib::Server server_;
  httplib::Client client_{"127.0.0.1", server_.bind_to_any_port("127.0.0.1")};
  std::jthread thread_;
};

TEST_F(ShopTest, AFormThatWasLeftOpenTooLongPaysNothing) {
  const std::string order = Order();
  const std::string token = Get("/token")->body;
  test.Advance(6min);
  EXPECT_EQ(Pay(order, token), 409);
  EXPECT_EQ(payments.Count(order), 0);
  EXPECT_EQ(Pay(order, Get("/token")->body), 201);
}

TEST_F(ShopTest, APaymentDuringAnOutageMayBeSentAgain) {
  const std::string order = Order();
  const std::string token = Get("/token")->body;
  test.Fail();
  EXPECT_EQ(Pay(order, token), 503);
  EXPECT_EQ(payments.Count(order), 0);
  test.Heal();
  EXPECT_EQ(Pay(order, token), 201);
  EXPECT_EQ(payments.Count(order), 1);
}

TEST_F(ShopTest, AFullStoreGivesNoNewForm) {
  test.Fill();
  EXPECT_EQ(Get("/token")->status, 503);
}

TEST_F(ShopTest, AMailedCodeLastsTenMinutes) {
  const std::string code = MailedCode();
  test.Advance(11min);
  EXPECT_EQ(UseCode(code)->status, 403);
}

TEST_F(ShopTest, ASessionLastsADay) {
  const std::string cookie = UseCode(MailedCode())->get_header_value("Set-Cookie");
  const auto customer = [&] { return Member(Get("/customer", {{"Cookie", cookie}}), "customer"); };
  test.Advance(23h);
  EXPECT_EQ(customer(), "ann@example.com");
  test.Advance(2h);
  EXPECT_EQ(customer(), kGuest);
}

}  // namespace
}  // namespace shop
