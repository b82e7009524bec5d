// Shares the folder in argv[1] between two stores, and spends a token after a handover.

#include <once/share.h>

#include <chrono>
#include <cstdlib>
#include <optional>

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  std::optional<once::Store> holder = once::Share(argv[1]).value();
  const once::Store guest = once::Share(argv[1]).value();
  const once::Token token = guest.tokens().Issue("ann", std::chrono::minutes(5)).value();
  holder.reset();
  return guest.tokens().Consume(token, "ann").won() ? EXIT_SUCCESS : EXIT_FAILURE;
}
