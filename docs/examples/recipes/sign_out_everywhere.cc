#include <chrono>
#include <iostream>
#include <string>

#include "once/store.h"

namespace {

// Returns the value for a cookie that is `Secure` and `HttpOnly`.
std::string SignIn(const once::Store& store, const std::string& user) {
  return store.tickets().Issue("session", user, std::chrono::days(14)).value();
}

// Called for each request. If the store fails, nobody is let in.
std::string UserOf(const once::Store& store, const std::string& cookie) {
  const once::TicketPeek session = store.tickets().Peek("session", cookie);
  return session.valid() ? session.value().subject : "nobody";
}

// A refusal means that the session had ended already, so only an error is a failure.
bool SignOut(const once::Store& store, const std::string& cookie) {
  return !store.tickets().Redeem("session", cookie).error();
}

// It also voids the user's refresh tokens and unused links.
bool SignOutEverywhere(const once::Store& store, const std::string& user) {
  return store.tickets().RevokeAll(user).ok();
}

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  const std::string laptop = SignIn(store, "ann");
  const std::string phone = SignIn(store, "ann");
  const std::string desk = SignIn(store, "bob");
  const auto show = [&] {
    std::cout << "laptop: " << UserOf(store, laptop) << ", phone: " << UserOf(store, phone)
              << ", desk: " << UserOf(store, desk) << '\n';
  };
  show();
  if (!SignOut(store, laptop)) return 1;
  show();
  if (!SignOutEverywhere(store, "ann")) return 1;
  show();
  std::cout << "Ann signs in again: " << UserOf(store, SignIn(store, "ann")) << '\n';
}
