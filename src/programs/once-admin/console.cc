#include "programs/once-admin/console.h"

#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "programs/once-admin/failure.h"

namespace once::admin {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

Progress::Progress(std::string doing)
    : doing_(std::move(doing)), thread_([this](const std::stop_token& stop) { Show(stop); }) {}

// A terminal gets one line that is rewritten, and a log gets a new line every five seconds.
void Progress::Show(const std::stop_token& stop) const {
  const bool terminal = isatty(STDERR_FILENO) == 1;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  const auto stopped = [&] { return stop.stop_requested(); };
  int seconds = 0;
  while (!sleeper.wait_for(lock, stop, std::chrono::seconds(1), stopped)) {
    if (seconds++ % 5 != 0 && !terminal) continue;
    const double share = share_;
    const std::string done =
        share < 0 ? "" : absl::StrFormat("%.0f%%, ", 100 * std::min(share, 1.0));
    absl::FPrintF(stderr, "%s: %s%d s%c", doing_, done, seconds, terminal ? '\r' : '\n');
  }
  if (terminal && seconds > 0) std::fputs("\033[K", stderr);
}

void Confirm(const Arguments& arguments, const std::string& consequence) {
  absl::FPrintF(stderr, "%s\n", consequence);
  if (arguments.Has("--yes")) return;
  std::fputs("Type yes to go on: ", stderr);
  std::array<char, 16> line{};
  const bool answered = std::fgets(line.data(), line.size(), stdin) != nullptr;
  if (!answered) std::fputs("\n", stderr);
  if (!answered || absl::StripAsciiWhitespace(line.data()) != "yes") {
    throw Failure("nothing was changed; to go on without being asked, pass --yes");
  }
}

void DeferInterrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

absl::Status CheckInterrupt() {
  return interrupted ? absl::CancelledError("interrupted") : absl::OkStatus();
}

}  // namespace once::admin
