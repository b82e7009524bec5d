// Signs a shopper in without a password. One e-mail has a code and a link, and either works once.
//
// The demo sends no e-mail: it returns the code and the link to the page, which shows them. So
// anyone can sign in to it as anyone. A real shop gives them only to its mail server.

#ifndef SHOP_SIGN_IN_H_
#define SHOP_SIGN_IN_H_

#include <httplib.h>

#include <chrono>
#include <string>

#include "once/store.h"

namespace shop {

// No e-mail address looks like this.
inline constexpr const char* kGuest = "guest";

class SignIn {
 public:
  // `resend` is the least time between two e-mails to one address.
  SignIn(const once::Store& store, std::chrono::milliseconds resend)
      : store_(store), resend_(resend) {}

  // This object must outlive the server.
  void AddRoutes(httplib::Server& server) const;

  // The shopper's e-mail address, or `kGuest`. It is empty if the store cannot say.
  [[nodiscard]] std::string CustomerOf(const httplib::Request& request) const;

 private:
  void SendMail(const httplib::Request& request, httplib::Response& response) const;
  void UseCode(const httplib::Request& request, httplib::Response& response) const;
  void PeekAtLink(const httplib::Request& request, httplib::Response& response) const;
  void UseLink(const httplib::Request& request, httplib::Response& response) const;
  void StartSession(const std::string& email, httplib::Response& response) const;
  void SignOut(const httplib::Request& request, httplib::Response& response) const;

  once::Store store_;
  std::chrono::milliseconds resend_;
};

}  // namespace shop

#endif  // SHOP_SIGN_IN_H_
