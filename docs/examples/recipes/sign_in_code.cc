#include <chrono>
#include <iostream>
#include <map>
#include <string>

#include "once/store.h"

namespace {

std::map<std::string, std::string> inbox;  // Stands in for your mail server.

std::string SendCode(const once::Store& store, const std::string& email) {
  const once::IssuedCode code = store.codes().Issue("sign-in", email);
  if (code.error()) return "503 try again";
  if (!code.won()) return "429 wait before you ask again";  // For `code.wait()`.
  inbox[email] = code.value();
  return "202 sent";
}

std::string SignIn(const once::Store& store, const std::string& email, const std::string& typed) {
  const once::Verification code = store.codes().Verify("sign-in", email, typed);
  if (code.won()) return "200 signed in";
  if (code.error()) return "503 try again";
  if (code.wrong()) return "403 wrong, " + std::to_string(code.attempts_left()) + " attempts left";
  if (!code.locked()) return "403 ask for a new code";
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(code.wait());
  return "429 locked for " + std::to_string(minutes.count()) + " minutes";
}

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  const std::string ann = "ann@example.com";
  std::cout << "Ann asks:        " << SendCode(store, ann) << '\n';
  std::cout << "and asks again:  " << SendCode(store, ann) << '\n';
  std::cout << "a digit missing: " << SignIn(store, ann, inbox[ann].substr(1)) << '\n';
  std::cout << "with a space:    " << SignIn(store, ann, inbox[ann].insert(3, " ")) << '\n';
  std::cout << "second use:      " << SignIn(store, ann, inbox[ann]) << '\n';

  const std::string bob = "bob@example.com";
  std::cout << "Bob asks:        " << SendCode(store, bob) << '\n';
  for (int guess = 0; guess < 4; ++guess) SignIn(store, bob, "a guess");
  std::cout << "a fifth guess:   " << SignIn(store, bob, "a guess") << '\n';
  std::cout << "the right code:  " << SignIn(store, bob, inbox[bob]) << '\n';
}
