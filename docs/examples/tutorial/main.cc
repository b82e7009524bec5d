#include <once/httplib.h>
#include <once/store.h>

#include <fstream>
#include <iostream>
#include <string>

// Stands in for your login. A real shop takes the customer from an authenticated session.
std::string CustomerOf(const httplib::Request& request) {
  return request.get_header_value("Customer");
}

// Stands in for your payment provider: each line of charges.txt is one charge.
void Pay(const httplib::Request& request, httplib::Response& response,
         once::http::Attempt& attempt) {
  const std::string item = request.get_param_value("item");
  if (item != "book" && item != "lamp") {
    attempt.nothing_happened = true;  // The customer may correct the form and send it again.
    response.status = 400;
    response.set_content("We do not sell that.", "text/plain");
    return;
  }
  std::ofstream("charges.txt", std::ios::app) << attempt.caller << " bought a " << item << '\n';
  response.set_content("Thank you for buying a " + item + ".", "text/plain");
}

int main() {
  const absl::StatusOr<once::Store> store = once::Store::Open("checkout-data");
  if (!store.ok()) {
    std::cerr << store.status() << '\n';
    return 1;
  }
  const once::http::Middleware guarded(*store, CustomerOf, once::http::Policy::IssuedTokens());

  httplib::Server server;
  server.set_payload_max_length(4096);
  server.Get("/token", guarded.Issuer());
  server.Post("/pay", guarded(Pay));
  if (!server.listen("127.0.0.1", 8080)) {
    std::cerr << "cannot listen on port 8080\n";
    return 1;
  }
}
