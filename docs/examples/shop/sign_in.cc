#include "sign_in.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "reply.h"

namespace shop {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* kSignIn = "sign-in";
constexpr const char* kSession = "session";
constexpr std::chrono::minutes kMailTtl{10};
constexpr std::chrono::hours kSessionTtl{24};

constexpr const char* kTryAgain = "The shop cannot do that just now. Try again.";
constexpr const char* kDeadLink = "This link has expired or has been used. Ask for a new e-mail.";

// The store compares bytes, so each spelling of an address would get its own five guesses. This
// gives the one spelling, or an empty string if the field is not an address.
std::string EmailIn(const Request& request) {
  std::string email = absl::AsciiStrToLower(request.get_param_value("email"));
  absl::StripAsciiWhitespace(&email);
  const auto fits = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("@.-_+'").find(c) != std::string_view::npos;
  };
  const bool good = email.size() <= 254 && std::ranges::all_of(email, fits) &&
                    std::ranges::count(email, '@') == 1 && email.front() != '@' &&
                    email.back() != '@';
  return good ? email : "";
}

// This key exists while the address's newest e-mail is unused. The code and the link must both
// erase it, so only one of them signs the shopper in.
std::string UnusedMail(const std::string& email) { return "unused-mail:" + email; }

std::string SessionIn(const Request& request) {
  const std::string cookies = request.get_header_value("Cookie");
  for (absl::string_view cookie : absl::StrSplit(cookies, "; ")) {
    if (absl::ConsumePrefix(&cookie, "shop-session=")) return std::string(cookie);
  }
  return "";
}

// Behind HTTPS, add `Secure`.
void SetSession(Response& response, const std::string& ticket, std::chrono::seconds ttl) {
  response.set_header("Set-Cookie", absl::StrCat("shop-session=", ticket, "; Max-Age=", ttl.count(),
                                                 "; Path=/; HttpOnly; SameSite=Strict"));
}

std::string Counted(std::int64_t count, const char* unit) {
  return absl::StrCat(count, " ", unit, count == 1 ? "" : "s");
}

std::string Spoken(std::chrono::milliseconds wait) {
  return wait <= std::chrono::minutes(1)
             ? Counted(std::chrono::ceil<std::chrono::seconds>(wait).count(), "second")
             : Counted(std::chrono::ceil<std::chrono::minutes>(wait).count(), "minute");
}

}  // namespace

void SignIn::AddRoutes(httplib::Server& server) const {
  const auto post = [&](const char* path, auto handler) {
    server.Post(path, [this, handler](const Request& request, Response& response) {
      // Another site's form must not sign the shopper in to an account of that site's choosing.
      const std::string site = request.get_header_value("Sec-Fetch-Site");
      if (!site.empty() && site != "same-origin")
        return Refuse(response, 403, "Use the shop's own page.");
      (this->*handler)(request, response);
    });
  };
  post("/sign-in/mail", &SignIn::SendMail);
  post("/sign-in/code", &SignIn::UseCode);
  post("/sign-in/peek", &SignIn::PeekAtLink);
  post("/sign-in/link", &SignIn::UseLink);
  post("/sign-out", &SignIn::SignOut);
  server.Get("/customer", [this](const Request& request, Response& response) {
    const std::string customer = CustomerOf(request);
    if (customer.empty()) return Refuse(response, 503, kTryAgain);
    Reply(response, 200, R"({"customer":")" + customer + R"("})");
  });
}

// A session is a ticket that is spent only by signing out.
std::string SignIn::CustomerOf(const Request& request) const {
  const std::string ticket = SessionIn(request);
  if (ticket.empty()) return kGuest;
  const once::TicketPeek session = store_.tickets().Peek(kSession, ticket);
  if (session.error()) return "";
  return session.valid() ? session.value().subject : kGuest;
}

void SignIn::SendMail(const Request& request, Response& response) const {
  const std::string email = EmailIn(request);
  if (email.empty()) return Refuse(response, 400, "That does not look like an e-mail address.");
  // The code comes first, since its limit on resending must cover the link too.
  const once::IssuedCode code =
      store_.codes().Issue(kSignIn, email, {.ttl = kMailTtl, .resend = resend_});
  if (code.refused()) {
    return Refuse(response, 429, "You can ask for a new e-mail in " + Spoken(code.wait()) + ".");
  }
  if (!code.won()) return Refuse(response, 503, kTryAgain);
  const auto ticket = store_.tickets().Issue(kSignIn, email, kMailTtl, {.replace = true});
  if (!ticket.ok() || !store_.keys().Put(UnusedMail(email), "1", kMailTtl).ok()) {
    return Refuse(response, 503, kTryAgain);
  }
  // A browser does not send what follows the #, so the ticket stays out of access logs.
  Reply(response, 200,
        absl::StrCat(R"({"email":")", email, R"(","code":")", code.value(),
                     R"(","link":"/link.html#)", *ticket, R"("})"));
}

void SignIn::UseCode(const Request& request, Response& response) const {
  const std::string email = EmailIn(request);
  if (email.empty()) return Refuse(response, 400, "That does not look like an e-mail address.");
  const once::Verification verified =
      store_.codes().Verify(kSignIn, email, request.get_param_value("code"));
  if (verified.won()) {
    StartSession(email, response);
  } else if (verified.error()) {
    Refuse(response, 503, kTryAgain);
  } else if (verified.locked()) {
    Refuse(response, 429, "Too many wrong codes. Try again in " + Spoken(verified.wait()) + ".");
  } else if (!verified.wrong()) {
    Refuse(response, 403, "This code has expired or has been used. Ask for a new e-mail.");
  } else if (verified.attempts_left() == 0) {
    Refuse(response, 403, "That is not the code, and it was your last attempt.");
  } else {
    Refuse(response, 403,
           "That is not the code. You have " + Counted(verified.attempts_left(), "attempt") +
               " left.");
  }
}

// Mail scanners open links, so opening one only shows whose it is.
void SignIn::PeekAtLink(const Request& request, Response& response) const {
  const once::TicketPeek link = store_.tickets().Peek(kSignIn, request.get_param_value("ticket"));
  if (link.error()) return Refuse(response, 503, kTryAgain);
  if (!link.valid()) return Refuse(response, 403, kDeadLink);
  Reply(response, 200, R"({"email":")" + link.value().subject + R"("})");
}

void SignIn::UseLink(const Request& request, Response& response) const {
  const once::Redemption link = store_.tickets().Redeem(kSignIn, request.get_param_value("ticket"));
  if (link.error()) return Refuse(response, 503, kTryAgain);
  if (!link.won()) return Refuse(response, 403, kDeadLink);
  StartSession(link.value().subject, response);
}

void SignIn::StartSession(const std::string& email, Response& response) const {
  const once::Outcome first_use = store_.keys().Erase(UnusedMail(email));
  if (first_use.refused()) {
    return Refuse(response, 403, "This e-mail has been used. Ask for a new one.");
  }
  if (!first_use.won() || !store_.tickets().Revoke(kSignIn, email).ok()) {
    return Refuse(response, 503, kTryAgain);
  }
  const auto session = store_.tickets().Issue(kSession, email, kSessionTtl);
  if (!session.ok()) return Refuse(response, 503, kTryAgain);
  SetSession(response, *session, kSessionTtl);
  Reply(response, 200, R"({"customer":")" + email + R"("})");
}

void SignIn::SignOut(const Request& request, Response& response) const {
  // A refusal means that the session has ended already.
  if (store_.tickets().Redeem(kSession, SessionIn(request)).error()) {
    return Refuse(response, 503, kTryAgain);
  }
  SetSession(response, "", std::chrono::seconds(0));
  Reply(response, 200, "{}");
}

}  // namespace shop
