// The program and the plugin each have a copy of once, and both use the program's store.

#include <once/store.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>

bool Consume(const once::Store& store, const std::string& token);
bool UseEveryPart(const once::Store& store);

int main() {
  const once::Store store = once::Store::InMemory();
  const std::string token = store.tokens().Issue("ann", std::chrono::minutes(5))->ToString();

  // The plugin's copy must see that a child does not own the store.
  const pid_t child = fork();
  if (child == 0) _exit(Consume(store, token) ? EXIT_FAILURE : EXIT_SUCCESS);
  int status = -1;
  waitpid(child, &status, 0);

  const bool won_once = Consume(store, token) && store.tokens().Consume(token, "ann").refused();
  return status == 0 && won_once && UseEveryPart(store) ? EXIT_SUCCESS : EXIT_FAILURE;
}
