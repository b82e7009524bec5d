// unknown, inspect and resolve: the requests that need an operator.

#include <array>
#include <cstdio>
#include <optional>
#include <string>

#include "api/protocol.h"
#include "programs/once-admin/commands.h"
#include "programs/once-admin/console.h"
#include "programs/once-admin/target.h"

namespace once::admin {
namespace {

constexpr Target::Takes kAnyStore = Target::Takes::kAlsoRedis;

Row Describe(const RequestInfo& request) {
  return {{"scope", Value::Quoted(request.scope)},
          {"key", Value::Quoted(request.key)},
          {"fence", Value::Number(static_cast<std::int64_t>(request.fence))},
          {"started", Value::Time(request.started)},
          {"note", Value::Quoted(request.note)}};
}

Value StateOf(const std::optional<RequestInfo>& request) {
  if (!request) return Value::Words("absent");
  return Value::Words(internal::kRequestStates.at(static_cast<std::size_t>(request->state)));
}

// Stops soon after the limit of a response, which the store then refuses.
std::string ReadInput() {
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (std::feof(stdin) == 0 && text.size() <= Request::kMaxResponseBytes) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stdin));
    if (std::ferror(stdin) != 0) throw Failure("cannot read the response");
  }
  return text;
}

}  // namespace

Verdict ListUnknown(const Arguments& arguments, Report& report) {
  const Target target(arguments, kAnyStore);
  std::int64_t count = 0;
  report.BeginList("requests");
  std::optional<Progress> progress(std::in_place, "listing");
  std::string cursor = "0";
  do {
    const UnknownRequests page = Must(target.store().requests().ListUnknown(cursor));
    if (!page.requests.empty()) progress.reset();  // The rows now show that the work goes on.
    for (const RequestInfo& request : page.requests) report.AddRow(Describe(request));
    count += std::ssize(page.requests);
    cursor = page.cursor;
  } while (cursor != "0");
  progress.reset();
  report.Add("unknown", Value::Number(count));
  return count == 0 ? kFine : kNeedsAttention;
}

Verdict Inspect(const Arguments& arguments, Report& report) {
  const std::string scope = arguments.Text(arguments.operands[0]);
  const std::string key = arguments.Text(arguments.operands[1]);
  const Target target(arguments, kAnyStore);
  const std::optional<RequestInfo> request = Must(target.store().requests().Inspect(scope, key));
  report.Add("state", StateOf(request));
  if (!request) return kNeedsAttention;
  for (const auto& [name, value] : Describe(*request)) report.Add(name, value);
  if (request->response) {
    report.Add("response_bytes", Value::Bytes(std::ssize(*request->response)));
    // A response may hold a session or a ticket.
    if (arguments.Has("--response")) report.Add("response", Value::Quoted(*request->response));
  }
  return kFine;
}

Verdict Resolve(const Arguments& arguments, Report& report) {
  const std::vector<std::string>& words = arguments.operands;
  const std::string scope = arguments.Text(words[0]);
  const std::string key = arguments.Text(words[1]);
  const auto fence = static_cast<std::uint64_t>(ParseCount("FENCE", words[2]));
  std::optional<std::string> response;
  if (words[3] == "done" && words.size() == 5) {
    response = words[4] == "-" ? ReadInput() : arguments.Text(words[4]);
  } else if (words[3] != "retry" || words.size() != 4) {
    throw Failure("the verdict is either retry, or done and a response");
  }

  const Target target(arguments, kAnyStore);
  const Requests& requests = target.store().requests();
  const Outcome outcome = response ? requests.ResolveAsDone(scope, key, fence, *response)
                                   : requests.ResolveAsRetry(scope, key, fence);
  if (outcome.error()) Must(outcome.status());
  report.Add("resolved", Value::Flag(outcome.won()));
  if (outcome.won()) return kFine;
  report.Say("reason", "No request with that scope, key and fence is unknown; see inspect.");
  return kNeedsAttention;
}

}  // namespace once::admin
