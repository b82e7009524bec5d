#include <chrono>
#include <iostream>
#include <string>

#include "once/store.h"

namespace {

constexpr std::chrono::days kIdleLimit{30};

std::string SignIn(const once::Store& store, const std::string& user, const std::string& scopes) {
  return store.tickets().Issue("refresh", user, kIdleLimit, {.payload = scopes}).value();
}

// Replaces `token` with its successor, as a client does when it reads the response.
std::string Refresh(const once::Store& store, std::string& token) {
  const once::Redemption rotated = store.tickets().Rotate("refresh", token, kIdleLimit);
  if (rotated.error()) return "503 try again with the same token";
  // The store has voided the chain already. Tell the user, or whoever watches for theft.
  if (rotated.reused()) return "401 a token of " + rotated.reused_subject() + " was reused";
  if (!rotated.won()) return "401 sign in again";
  const once::TicketInfo& grant = rotated.value();
  token = grant.successor;
  return "200 access for " + grant.subject + " to " + grant.payload;
}

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  std::string first_tab = SignIn(store, "ann", "orders");
  std::string second_tab = first_tab;
  std::string thief = first_tab;
  std::cout << "first tab:   " << Refresh(store, first_tab) << '\n';
  std::cout << "second tab:  " << Refresh(store, second_tab) << '\n';
  std::cout << "they hold:   " << (first_tab == second_tab ? "one token" : "two tokens") << '\n';
  std::cout << "later:       " << Refresh(store, first_tab) << '\n';
  std::cout << "the thief:   " << Refresh(store, thief) << '\n';
  std::cout << "after that:  " << Refresh(store, first_tab) << '\n';
}
