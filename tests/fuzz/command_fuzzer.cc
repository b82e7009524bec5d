// Runs lines of inline commands on two connections to a small store. Whatever they are, the output
// is whole RESP values, and the store can afterwards be emptied.
//
// A line that starts with a space goes to the second connection. After that space, if any, "!3"
// lets the line have only three allocations. An empty line lets a second pass, and times out any
// blocking pop.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/local_backend.h"
#include "fuzz/require.h"
#include "resp/script/commands.h"
#include "resp/session.h"
#include "support/failing_allocations.h"
#include "support/fake_time.h"

namespace once::resp {
namespace {

void RequireWholeValues(std::string_view output) {
  int64_t owed = 0;  // The elements that open arrays and maps still lack.
  while (!output.empty()) {
    const size_t end = output.find_first_of("\r\n");
    Require(end != output.npos && end > 0 && output.substr(end, 2) == "\r\n", "lines end in CRLF");
    const char type = output[0];
    int64_t count = 0;
    std::from_chars(output.data() + 1, output.data() + end, count);
    output.remove_prefix(end + 2);
    owed = std::max<int64_t>(owed - 1, 0);
    if ((type == '$' || type == '=') && count >= 0) {
      Require(count < std::ssize(output) && output.substr(count, 2) == "\r\n", "lengths are right");
      output.remove_prefix(count + 2);
    } else if (std::string_view("*~>%").find(type) != output.npos) {
      owed += std::max<int64_t>(count, 0) * (type == '%' ? 2 : 1);
    } else {
      Require(std::string_view("+-:$_#,(").find(type) != output.npos, "types are RESP's");
    }
  }
  Require(owed == 0, "arrays and maps are complete");
}

std::string Run(Session& session, std::string_view line, int64_t allocations = INT64_MAX) {
  std::string output;
  const std::string input = std::string(line) + "\r\n";
  {
    const testing::FailingAllocations failing(allocations);
    session.Feed(input, output, SIZE_MAX);
  }
  RequireWholeValues(output);
  return output;
}

// Removes the marks at the start of `line`, and returns how many allocations they allow.
int64_t TakeAllowance(std::string_view& line) {
  if (line.starts_with(' ')) line.remove_prefix(1);
  if (!line.starts_with('!')) return INT64_MAX;
  uint16_t allocations = 0;
  const char* const end = line.data() + line.size();
  line = {std::from_chars(line.data() + 1, end, allocations).ptr, end};
  return allocations;
}

void RunAll(std::string_view input) {
  internal::FakeTime time;
  const Options options = {.max_memory_bytes = 8 << 20, .shards = 4};
  Store store = internal::MakeLocalStore(std::make_unique<internal::Engine>(options, &time));
  Settings settings;
  settings.limits.reply_bytes = settings.limits.subscriber_bytes = 1 << 20;
  settings.limits.script_time = std::chrono::milliseconds(20);
  Service service(store, WithScripts(settings));
  Worker worker(service);
  std::optional<Session> first;
  std::optional<Session> second;
  while (!input.empty()) {
    std::string_view line = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(line.size() + 1, input.size()));
    if (line.empty()) {
      time.Advance(std::chrono::seconds(1));
      service.engine().Tidy();
      if (first) first->TimeOut();
      if (second) second->TimeOut();
    } else {
      std::optional<Session>& session = line.starts_with(' ') ? second : first;
      if (!session || session->closing()) session.emplace(worker, Peer(), [] {});
      const int64_t allocations = TakeAllowance(line);
      Run(*session, line, allocations);
    }
  }
  Session last(worker, {}, [] {});
  Require(Run(last, "FLUSHALL\r\nDBSIZE") == "+OK\r\n:0\r\n", "the store can be emptied");
}

}  // namespace
}  // namespace once::resp

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  once::resp::RunAll({reinterpret_cast<const char*>(data), size});
  return 0;
}
