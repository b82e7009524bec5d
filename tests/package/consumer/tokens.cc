// Issues a token in the folder given, consumes it, and is refused the second time.

#include <once/store.h>

#include <chrono>
#include <cstdlib>

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  const once::Store store = once::Store::Open(argv[1]).value();
  const once::Token token = store.tokens().Issue("ann", std::chrono::minutes(5)).value();
  const bool first_won = store.tokens().Consume(token.ToString(), "ann").won();
  const bool second_refused = store.tokens().Consume(token.ToString(), "ann").refused();
  return first_won && second_refused ? EXIT_SUCCESS : EXIT_FAILURE;
}
