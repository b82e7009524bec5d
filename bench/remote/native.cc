// Times a once:// store beside raw hiredis on Valkey. bench/remote/native.py runs it.
//
//   native-bench URL VALKEY_PORT_OR_SOCKET ROUNDS RESPONSE_BYTES
//
// It exits 1 if the store misses its target anywhere.

#include <cstdlib>

#include "once/remote.h"
#include "versus_valkey.h"

int main(int argc, char** argv) {
  namespace bench = once::bench;
  bench::Expect(argc == 5, "reading URL VALKEY_PORT_OR_SOCKET ROUNDS RESPONSE_BYTES");
  const once::Store store = once::Connect(argv[1]).value();
  const auto compare = [&](auto valkey) {
    return bench::CompareWithValkey(store, valkey, std::atoi(argv[3]), std::atoi(argv[4]));
  };
  const char* const valkey = argv[2];
  return (*valkey == '/' ? compare(valkey) : compare(std::atoi(valkey))) ? 0 : 1;
}
