// once-server: one-time tokens and idempotency keys for Redis clients.

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "once/recovery.h"
#include "once/server.h"
#include "programs/once-server/config.h"
#include "programs/once-server/data.h"
#include "programs/once-server/process.h"

namespace once::server {
namespace {

absl::Status Print(std::string text) {
  if (!text.ends_with('\n')) text += '\n';
  std::fputs(text.c_str(), stdout);
  return absl::OkStatus();
}

// `tool` is CheckStore or SalvageStore.
template <typename Tool>
absl::Status RunOnData(const Config& config, Tool tool) {
  const auto folder = DataFolder(config);
  if (!folder.ok()) return folder.status();
  const auto report = tool(*folder);
  return report.ok() ? Print(report->ToString()) : report.status();
}

absl::Status Validate(const Config& config) {
  if (!config.ignored.empty()) {
    Log(absl::StrCat("ignoring settings that only tune Redis: ",
                     absl::StrJoin(config.ignored, " ")));
  }
  if (config.password_note != nullptr) Log(config.password_note);
  absl::Status status = Server::Validate(config.server);
  if (config.durable()) status.Update(DataFolder(config).status());
  return status;
}

absl::Status Serve(Config config) {
  HandleSignals();
  RaiseOpenFileLimit();
  KeepFreedBuffers();
  SizeThreadStacks();
  if (absl::Status status = Validate(config); !status.ok()) return status;
  const absl::StatusOr<Store> store = OpenStore(config);
  if (!store.ok()) return store.status();

  std::string mode = "in memory only: a restart forgets every token and claim";
  if (const auto folder = DataFolder(config); folder.ok() && config.durable()) {
    mode = absl::StrCat("durable, data in ", folder->string(),
                        store->stats().recovered ? " (recovered)" : " (a new, empty store)");
    config.server.reported_config["dir"] = folder->parent_path();
  }
  config.server.reported_config["unknown-request-lifetime"] =
      absl::StrCat(config.unknown_request_lifetime.count());
  config.server.adjustable_limits = true;
  config.server.log = Log;
  config.server.on_shutdown = RequestStop;
  config.server.on_tick = ReleaseFreedBuffers;
  DeferStopSignals();
  const absl::StatusOr<Server> server = Server::Start(*store, std::move(config.server));
  if (!server.ok()) return server.status();

  Log(absl::StrCat("once-server " ONCE_VERSION " is ready on ", server->Describe(), "; ", mode));
  NotifyServiceManager("READY=1");
  WaitForStopRequest();
  NotifyServiceManager("STOPPING=1");
  Log("stopping: finishing the commands already accepted");
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  absl::StatusOr<Config> config = LoadConfig(arguments, std::getenv("ONCE_REQUIREPASS"));
  if (!config.ok()) return config.status();
  switch (config->action) {
    case Config::Action::kServe:
      return Serve(*std::move(config));
    case Config::Action::kCheck:
      return RunOnData(*config, CheckStore);
    case Config::Action::kSalvage:
      return RunOnData(*config, SalvageStore);
    case Config::Action::kTestConfig:
      if (absl::Status status = Validate(*config); !status.ok()) return status;
      return Print("the configuration is valid");
    case Config::Action::kVersion:
      return Print("once-server " ONCE_VERSION);
    case Config::Action::kHelp:
      break;
  }
  return Print(Usage());
}

}  // namespace
}  // namespace once::server

int main(int argc, char** argv) try {
  const absl::Status status = once::server::Run({argv + 1, argv + argc});
  if (status.ok()) return EXIT_SUCCESS;
  std::fprintf(stderr, "once-server: %s\n", std::string(status.message()).c_str());
  if (absl::IsDataLoss(status)) {
    std::fputs("once-server: read about --salvage in docs/durability.md before going on\n", stderr);
  }
  return EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "once-server: out of memory or threads: %s\n", error.what());
  return EXIT_FAILURE;
}
