#include <openssl/sha.h>

#include <chrono>
#include <iostream>
#include <string>

#include "absl/strings/escaping.h"
#include "once/store.h"

namespace {

// PKCE's S256: the challenge that belongs to a verifier.
std::string Challenge(const std::string& verifier) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(verifier.data()), verifier.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::WebSafeBase64Escape(digest);
}

// The authorization endpoint, once the user has agreed and `redirect` is known to be the client's.
std::string Authorize(const once::Store& store, const std::string& user, const std::string& client,
                      const std::string& redirect, const std::string& challenge) {
  const once::TicketOptions bound = {.payload = challenge + " " + redirect};
  return store.tickets().Issue("code:" + client, user, std::chrono::minutes(1), bound).value();
}

// The token endpoint. Returns a refresh token, or an error code.
std::string Exchange(const once::Store& store, const std::string& code, const std::string& client,
                     const std::string& redirect, const std::string& verifier) {
  const once::Tickets& tickets = store.tickets();
  const once::TicketPeek grant = tickets.Peek("code:" + client, code);
  if (grant.error()) return "server_error";
  std::string refresh;
  if (grant.valid()) {
    if (grant.value().payload != Challenge(verifier) + " " + redirect) return "invalid_grant";
    // Issued before the code is spent, so that a reuse always finds this token to revoke.
    refresh =
        tickets.Issue("refresh:" + client, grant.value().subject, std::chrono::days(30)).value();
  }
  const once::Redemption spent = tickets.Redeem("code:" + client, code);
  if (spent.won()) return refresh;
  if (spent.error()) return "server_error";
  if (spent.reused() && !tickets.Revoke("refresh:" + client, spent.reused_subject()).ok()) {
    return "server_error";
  }
  return "invalid_grant";
}

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  const std::string back = "https://app.example/back";
  const std::string secret = "a-random-verifier-that-only-the-client-knows";
  const std::string code = Authorize(store, "ann", "app", back, Challenge(secret));
  std::cout << "another client:   " << Exchange(store, code, "other", back, secret) << '\n';
  std::cout << "another redirect: " << Exchange(store, code, "app", back + "2", secret) << '\n';
  std::cout << "wrong verifier:   " << Exchange(store, code, "app", back, "a guess") << '\n';

  const std::string refresh = Exchange(store, code, "app", back, secret);
  const auto state = [&] {
    return store.tickets().Peek("refresh:app", refresh).valid() ? "live" : "void";
  };
  std::cout << "refresh token:    " << state() << '\n';
  std::cout << "the code again:   " << Exchange(store, code, "app", back, secret) << '\n';
  std::cout << "refresh token:    " << state() << '\n';
}
