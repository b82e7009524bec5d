#include "shop.h"

#include <algorithm>
#include <random>
#include <stdexcept>
#include <thread>

#include "reply.h"

namespace shop {
namespace {

using httplib::Request;
using httplib::Response;
using once::http::Attempt;

const once::StateMachine kOrder("unpaid", {{"unpaid", "paid"}});
constexpr const char* kNoSuchOrder =
    "There is no such order, or you are not signed in as its customer.";

// An order's value is its customer. A guest's order has none, so its number is enough to open it.
bool MayOpen(const once::Record& order, std::string_view customer) {
  return order.value.empty() || order.value == customer;
}

// Frees the request's key, so that the customer can correct the form and submit it again.
void Reject(Response& response, Attempt& attempt, int status, const std::string& reason) {
  attempt.nothing_happened = true;
  Refuse(response, status, reason);
}

std::string Receipt(const std::string& order) { return R"({"paid":")" + order + R"("})"; }

bool IsCardNumber(std::string text) {
  std::erase(text, ' ');
  return text.size() == 16 &&
         std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace

void Shop::AddRoutes(httplib::Server& server) {
  sign_in_.AddRoutes(server);
  const auto customer_of = std::bind_front(&SignIn::CustomerOf, &sign_in_);
  const once::http::Middleware keyed(store_, customer_of);
  once::http::Policy policy = once::http::Policy::IssuedTokens();
  policy.lease = timing_.lease;
  policy.wait = std::chrono::seconds(3);  // So that a double click gets the receipt too.
  const once::http::Middleware form(store_, customer_of, policy);

  server.Post("/orders", keyed([this](const Request&, Response& response, Attempt& attempt) {
                PlaceOrder(response, attempt);
              }));
  server.Get(R"(/orders/(\d{1,20}))", std::bind_front(&Shop::ShowOrder, this));
  server.Get("/token", form.Issuer());
  server.Post(R"(/orders/(\d{1,20})/pay)", form(std::bind_front(&Shop::Pay, this)));
  server.Post("/reconcile", [this](const Request&, Response& response) { Reconcile(response); });
}

void Shop::PlaceOrder(Response& response, Attempt& attempt) {
  const std::string order = std::to_string(std::random_device()());
  const std::string_view customer = attempt.caller;
  // Even if this did write, nobody would ever learn the order's number.
  if (!store_.records().Create(order, kOrder, customer == kGuest ? "" : customer).won()) {
    return Reject(response, attempt, 503, "The order could not be placed. Try again.");
  }
  Reply(response, 201, R"({"order":")" + order + R"("})");
}

void Shop::ShowOrder(const Request& request, Response& response) {
  const std::string order = request.matches[1];
  const auto record = store_.records().Get(order);
  if (!record.ok()) return Refuse(response, 503, "Try again.");
  if (!*record || !MayOpen(**record, sign_in_.CustomerOf(request))) {
    return Refuse(response, 404, kNoSuchOrder);
  }
  Reply(response, 200,
        R"({"state":")" + (*record)->state + R"(","charges":)" +
            std::to_string(payments_.Count(order)) + "}");
}

void Shop::Pay(const Request& request, Response& response, Attempt& attempt) {
  const std::string order = request.matches[1];
  const auto record = store_.records().Get(order);
  if (!record.ok()) return Reject(response, attempt, 503, "Try again.");
  if (!*record || !MayOpen(**record, attempt.caller))
    return Reject(response, attempt, 404, kNoSuchOrder);
  if (!IsCardNumber(request.get_param_value("card"))) {
    return Reject(response, attempt, 400, "A card number has 16 digits.");
  }
  // A second tab has a token of its own, so it is the unique index that stops it.
  if (!payments_.Add(order, attempt.key)) {
    return Reject(response, attempt, 409, "This order has a payment already.");
  }
  // From here on, a crash or an exception leaves the request unknown.
  std::this_thread::sleep_for(timing_.bank);
  MarkPaid(order);
  Reply(response, 201, Receipt(order));
}

void Shop::MarkPaid(const std::string& order) {
  // A refusal means that it is paid already.
  const auto moved = store_.records().Move(order, kOrder, "paid");
  if (moved.error()) throw std::runtime_error(moved.status().ToString());
}

// An operator's job: the business database says what became of each unknown request.
void Shop::Reconcile(Response& response) {
  const once::Requests requests = store_.requests();
  int resolved = 0;
  std::string cursor = "0";
  do {
    const auto page = requests.ListUnknown(cursor);
    if (!page.ok()) return Reply(response, 503, "{}");
    for (const once::RequestInfo& unknown : page->requests) {
      const std::optional<std::string> order = payments_.OrderPaidBy(unknown.key);
      if (order) MarkPaid(*order);
      const once::Outcome outcome =
          order
              ? requests.ResolveAsDone(unknown.scope, unknown.key, unknown.fence,
                                       "201\nContent-Type: application/json\n\n" + Receipt(*order))
              : requests.ResolveAsRetry(unknown.scope, unknown.key, unknown.fence);
      if (outcome.won()) ++resolved;
    }
    cursor = page->cursor;
  } while (cursor != "0");
  Reply(response, 200, R"({"resolved":)" + std::to_string(resolved) + "}");
}

}  // namespace shop
