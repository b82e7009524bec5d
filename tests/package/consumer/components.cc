// Uses each component of the package: serves a store, connects to it, and issues a token over it.

#include <httplib.h>
#include <once/httplib.h>
#include <once/remote.h>
#include <once/server.h>

#include <cstdlib>
#include <string>

int main() {
  const once::Server server = once::Server::Start(once::Store::InMemory(), {.port = 0}).value();
  const std::string url = "once://127.0.0.1:" + std::to_string(server.port());
  const once::http::Middleware middleware(
      once::Connect(url).value(), [](const httplib::Request&) { return "ann"; },
      once::http::Policy::IssuedTokens());
  httplib::Response response;
  middleware.Issuer()(httplib::Request(), response);
  return response.status / 100 == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
