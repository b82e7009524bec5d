// Serves one HTTP request in C++, on the store that the Spring application uses.
//
//   spring_peer FOLDER_OR_URL TARGET KEY CONTENT_TYPE <INPUT
//
// INPUT is the caller, a line break and the body. The handler answers 201 with "C++: " and the
// body. The output is the status, the headers, an empty line and the body.

#include <iostream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "once/http.h"
#include "once/remote.h"
#include "once/share.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 4) return 2;
  const absl::StatusOr<once::Store> store =
      absl::StrContains(words[0], "://") ? once::Connect(words[0]) : once::Share(words[0]);
  if (!store.ok()) {
    std::cerr << store.status() << '\n';
    return 1;
  }
  std::string caller;
  std::getline(std::cin, caller);
  const std::string body(std::istreambuf_iterator<char>(std::cin), {});

  const std::string_view key = words[2];
  const std::string_view content = body;
  const once::http::Idempotency idempotency(*store);
  once::http::Gate gate = idempotency.Begin({.caller = caller,
                                             .method = "POST",
                                             .target = words[1],
                                             .keys = {&key, 1},
                                             .body = {&content, 1},
                                             .content_type = words[3]});
  once::http::Response response = gate.response;
  if (gate.guard) {
    response = {.status = 201,
                .headers = {{"Content-Type", "text/plain;charset=UTF-8"}, {"Location", "/cc"}},
                .body = absl::StrCat("C++: ", body)};
    if (!idempotency.Finish(gate, response).won()) return 1;
  }
  std::cout << response.status << "\r\n";
  for (const auto& [name, value] : response.headers) std::cout << name << ": " << value << "\r\n";
  std::cout << "\r\n" << response.body;
}
