// A process with a remote store, for the Python tests to command.
//
//   remote_driver URL TIMEOUT_MS [CA_FILE [CERT_FILE KEY_FILE]]
//
// It prints "connected" or the error. Then each line of input is a verb and its words, and gets a
// line of output with one result for each word, between tabs.

#include <chrono>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "once/remote.h"

namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

std::string Show(const once::Outcome& outcome) {
  if (outcome.error()) return outcome.status().ToString();
  return outcome.won() ? "won" : "refused";
}

std::string Show(const once::Answer& answer) {
  if (!answer.status.ok()) return answer.status.ToString();
  return answer.kind == once::Answer::Kind::kRan ? "won" : "refused";
}

// Runs a request. Its work waits for a line of input if `pauses`.
std::string Run(const once::Store& store, const std::string& key, bool issued, bool pauses) {
  const once::Request request = {.scope = "ann", .key = key, .fingerprint = "", .issued = issued};
  return Show(store.requests().Run(request, [&] {
    if (std::string line; pauses && std::cout << "working" << std::endl)
      std::getline(std::cin, line);
    return once::Report::Done("paid");
  }));
}

std::string Do(const once::Store& store, const std::string& verb, const std::string& word) {
  if (verb == "consume") return Show(store.tokens().Consume(word, "ann"));
  if (verb == "consume-as-bob") return Show(store.tokens().Consume(word, "bob"));
  if (verb == "claim") return Show(store.keys().Claim(word, 1h));
  if (verb == "get") {
    const auto value = store.keys().Get(word);
    return value.ok() ? value->value_or("absent") : value.status().ToString();
  }
  if (verb == "run") return Run(store, word, /*issued=*/false, /*pauses=*/false);
  if (verb == "spend") return Run(store, word, /*issued=*/true, /*pauses=*/false);
  if (verb == "run-slowly") return Run(store, word, /*issued=*/false, /*pauses=*/true);
  if (verb == "issue") {
    const absl::StatusOr<once::Token> token = store.tokens().Issue(word, 1h);
    return token.ok() ? token->ToString() : token.status().ToString();
  }
  if (verb == "ticket") {
    const absl::StatusOr<std::string> ticket = store.tickets().Issue("p", word, 1h);
    return ticket.ok() ? *ticket : ticket.status().ToString();
  }
  if (verb == "redeem") return Show(store.tickets().Redeem("p", word));
  if (verb == "revoke") return store.tickets().RevokeAll(word).ToString();
  if (verb == "code") return Show(store.codes().Issue("p", word));
  if (verb == "guess") return std::to_string(store.codes().Verify("p", word, "").attempts_left());
  if (verb != "lock") return "no such verb";
  once::OutcomeOf<once::Lease> lock = store.locks().Acquire(word, 1h);
  if (!lock.won()) return Show(lock);
  const once::Outcome released = lock.value().Release();
  return released.won() ? std::to_string(lock.value().fence()) : Show(released);
}

Words DoAll(const once::Store& store, const std::string& verb, const Words& words) {
  Words results;
  if (verb == "consume-many") {
    std::vector<once::Token> tokens;
    for (const std::string& word : words) tokens.push_back(once::Token::Parse(word).value());
    for (const auto& outcome : store.tokens().ConsumeMany(tokens, "ann")) {
      results.push_back(Show(outcome));
    }
  } else {
    for (const std::string& word : words) results.push_back(Do(store, verb, word));
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) {
  Words arguments(argv + 1, argv + argc);
  arguments.resize(5);
  const absl::StatusOr<once::Store> store =
      once::Connect(arguments[0], {.timeout = std::chrono::milliseconds(std::stoi(arguments[1])),
                                   .tls_ca_file = arguments[2],
                                   .tls_cert_file = arguments[3],
                                   .tls_key_file = arguments[4]});
  std::cout << (store.ok() ? "connected" : store.status().ToString()) << std::endl;
  if (!store.ok()) return 1;
  for (std::string line, verb; std::getline(std::cin, line);) {
    std::istringstream input(line);
    input >> verb;
    const Words words(std::istream_iterator<std::string>(input), {});
    for (const std::string& result : DoAll(*store, verb, words)) std::cout << result << '\t';
    std::cout << std::endl;
  }
}
