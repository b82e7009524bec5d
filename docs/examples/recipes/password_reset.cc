#include <chrono>
#include <iostream>
#include <map>
#include <string>

#include "once/store.h"

namespace {

std::map<std::string, std::string> passwords;  // Stands in for your table of password hashes.

// Returns the ticket to put in the e-mail's link. Earlier links stop working.
std::string RequestReset(const once::Store& store, const std::string& user) {
  return store.tickets().Issue("reset", user, std::chrono::minutes(30), {.replace = true}).value();
}

// The link's GET. It spends nothing.
std::string ShowForm(const once::Store& store, const std::string& ticket) {
  const once::TicketPeek link = store.tickets().Peek("reset", ticket);
  if (link.error()) return "503 try again";
  return link.valid() ? "200 new password for " + link.value().subject : "410 ask for a new link";
}

// The form's POST.
std::string Submit(const once::Store& store, const std::string& ticket,
                   const std::string& password) {
  if (password.size() < 15) return "400 too short";  // The link still works.
  const once::Redemption link = store.tickets().Redeem("reset", ticket);
  if (link.error()) return "503 try again";
  if (!link.won()) return "410 ask for a new link";
  const std::string& user = link.value().subject;
  passwords[user] = password;
  // Whoever knew the old password may be signed in.
  return store.tickets().RevokeAll(user).ok() ? "200 changed" : "503 changed, but not signed out";
}

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  const std::string older = RequestReset(store, "ann");
  const std::string ticket = RequestReset(store, "ann");
  std::cout << "older link:    " << Submit(store, older, "an older long password") << '\n';
  std::cout << "mail scanner:  " << ShowForm(store, ticket) << '\n';
  std::cout << "Ann opens it:  " << ShowForm(store, ticket) << '\n';
  std::cout << "weak password: " << Submit(store, ticket, "teapot") << '\n';
  std::cout << "good password: " << Submit(store, ticket, "a teapot in orbit") << '\n';
  std::cout << "second use:    " << Submit(store, ticket, "somebody else's choice") << '\n';
  std::cout << "the password:  " << passwords["ann"] << '\n';
}
