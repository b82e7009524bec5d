// A shop with one product, whose orders are placed once and paid once.

#ifndef SHOP_SHOP_H_
#define SHOP_SHOP_H_

#include <httplib.h>

#include <chrono>
#include <string>

#include "once/httplib.h"
#include "payments.h"
#include "sign_in.h"

namespace shop {

struct Timing {
  std::chrono::milliseconds bank{300};  // How long a payment takes once the money has moved.
  std::chrono::milliseconds lease{10'000};
  std::chrono::milliseconds resend{5'000};  // The least time between two sign-in e-mails.
};

class Shop {
 public:
  Shop(const once::Store& store, Payments& payments, Timing timing)
      : store_(store), payments_(payments), timing_(timing), sign_in_(store, timing.resend) {}

  // The shop must outlive the server.
  void AddRoutes(httplib::Server& server);

 private:
  void PlaceOrder(httplib::Response& response, once::http::Attempt& attempt);
  void ShowOrder(const httplib::Request& request, httplib::Response& response);
  void Pay(const httplib::Request& request, httplib::Response& response,
           once::http::Attempt& attempt);
  void MarkPaid(const std::string& order);
  void Reconcile(httplib::Response& response);

  once::Store store_;
  Payments& payments_;
  Timing timing_;
  SignIn sign_in_;
};

}  // namespace shop

#endif  // SHOP_SHOP_H_
