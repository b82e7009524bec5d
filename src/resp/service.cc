#include "resp/service.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "api/backend.h"
#include "base/random.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

// It has 40 hexadecimal digits, as Redis's does.
std::string NewRunId() {
  const internal::Bits bits = internal::RandomBits();
  return absl::StrFormat("%024x%016x", bits.hi, bits.lo);
}

}  // namespace

Service::Service(Store& store, Settings settings)
    : store_(store),
      engine_(*store.backend().engine()),
      settings_(std::move(settings)),
      run_id_(NewRunId()),
      broker_(settings_.limits) {}

std::chrono::seconds Service::uptime() const {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - started_);
}

Counters& Service::NewCounters() {
  const internal::MutexLock lock(statistics_mutex_);
  return counters_.emplace_back();
}

Statistics Service::Sum() {
  Statistics sum;
  for (const Counters& counters : counters_) counters.AddTo(sum);
  sum.connections = clients_.accepted();
  sum.rejected_connections = rejected_connections_;
  sum.commands = clients_.commands();
  return sum;
}

Statistics Service::StatisticsSinceStart() {
  const internal::MutexLock lock(statistics_mutex_);
  return Sum();
}

Statistics Service::StatisticsSinceReset() {
  const internal::MutexLock lock(statistics_mutex_);
  Statistics sum = Sum();
  sum.Subtract(at_reset_);
  return sum;
}

// Only its own worker may write to a counter, so a reset just notes where they all stand.
void Service::ResetStatistics() {
  const internal::MutexLock lock(statistics_mutex_);
  at_reset_ = Sum();
  expired_at_reset_ = engine_.stats().expired;
}

void Service::NoteMissedCommand(std::string_view word) {
  const std::string_view name = KnownCommandName(word);
  const internal::MutexLock lock(missed_mutex_);
  if (std::ranges::find(missed_, name) == missed_.end()) missed_.push_back(name);
}

std::vector<std::string> Service::DescribeMissedCommands() {
  const internal::MutexLock lock(missed_mutex_);
  std::vector<std::string> lines;
  for (const std::string_view& name : std::span(missed_).subspan(missed_described_)) {
    if (name.empty()) {
      lines.emplace_back(
          "a script called a command that Redis lacks too; its name is not shown, since it might "
          "be a token");
    } else {
      const bool has_command = commands_.Find({&name, 1}) != nullptr;
      lines.push_back(
          Join({"a script called ", has_command ? "a subcommand of " : "",
                absl::AsciiStrToUpper(std::string(name)), ", which this server does not have"}));
    }
  }
  missed_described_ = missed_.size();
  return lines;
}

Worker::Worker(Service& service)
    : service_(service),
      batch_(service.engine(), service.commands()),
      unit_(service),
      meter_(service, batch_) {}

}  // namespace once::resp
