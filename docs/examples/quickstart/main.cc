#include <once/store.h>

#include <iostream>

int main() {
  using namespace std::chrono_literals;
  once::Store store = once::Store::Open("tokens").value();  // Or once::Store::InMemory().
  std::string token = store.tokens().Issue("user_001", 5min).value().ToString();

  for (const char* click : {"first", "second"}) {
    once::Outcome outcome = store.tokens().Consume(token, "user_001");
    if (outcome.error()) return 1;
    std::cout << click << (outcome.won() ? ": won\n" : ": refused\n");
  }
}
