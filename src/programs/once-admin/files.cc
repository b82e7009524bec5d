// check, salvage, backup and restore: the commands on a store's files.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "durable/backup_file.h"
#include "durable/restore.h"
#include "once/recovery.h"
#include "programs/once-admin/commands.h"
#include "programs/once-admin/console.h"
#include "programs/once-admin/target.h"
#include "resp/glob.h"

namespace once::admin {
namespace {

Value Count(std::uint64_t number) { return Value::Number(static_cast<std::int64_t>(number)); }

// Damage is a result, and any other error is a failure.
absl::StatusOr<CheckReport> CheckFolder(const std::filesystem::path& folder) {
  const Progress progress("checking");
  absl::StatusOr<CheckReport> checked = CheckStore(folder);
  if (!absl::IsDataLoss(checked.status())) Must(checked.status());
  return checked;
}

void AddSentences(Report& report, std::string_view name, const std::vector<std::string>& list) {
  report.BeginList(name);
  for (const std::string& sentence : list) report.AddRow({{name, Value::Words(sentence)}});
}

}  // namespace

Verdict Check(const Arguments& arguments, Report& report) {
  const absl::StatusOr<CheckReport> checked = CheckFolder(FolderOf(arguments));
  report.Add("damaged", Value::Flag(!checked.ok()));
  if (!checked.ok()) {
    report.Say("damage", std::string(checked.status().message()));
    return kNeedsAttention;
  }
  report.Add("files", Count(checked->files));
  report.Add("bytes", Value::Bytes(static_cast<std::int64_t>(checked->bytes)));
  report.Add("torn_bytes", Count(checked->torn_bytes));
  return kFine;
}

Verdict Salvage(const Arguments& arguments, Report& report) {
  const std::filesystem::path folder = FolderOf(arguments);
  RequireOwnership(folder);
  const absl::StatusOr<CheckReport> checked = CheckFolder(folder);
  if (checked.ok()) {
    report.Add("salvaged", Value::Flag(false));
    report.Say("note", "No damage; nothing was dropped.");
    return kFine;
  }
  Confirm(arguments, Value::Words(std::string(checked.status().message())).text +
                         "\nA salvage drops every token, ticket, key and record that the "
                         "unreadable writes may have spent. Claims that are dropped or unreadable "
                         "can be won again, and unreadable requests can run again.");
  const SalvageReport salvaged = [&] {
    const Progress progress("salvaging");
    return Must(SalvageStore(folder));
  }();
  report.Add("salvaged", Value::Flag(true));
  report.Add("entries_kept", Count(salvaged.entries_kept));
  report.Add("entries_dropped", Count(salvaged.entries_dropped));
  report.Add("evidence", Value::Words(salvaged.evidence.string()));
  AddSentences(report, "damage", salvaged.damage);
  AddSentences(report, "warning", salvaged.warnings);
  report.Say("note",
             "Any dropped key that was a claim can be won again. They are listed in dropped.txt, "
             "in the folder of evidence.");
  return kFine;
}

Verdict BackUp(const Arguments& arguments, Report& report) {
  const std::string& path = arguments.operands[0];
  if (path == "-") throw Failure("a backup goes to a file, and cannot go to standard output");
  const Target target(arguments);
  const bool durable = target.store().stats().durable;
  DeferInterrupts();
  const auto writer = Must(internal::BackupWriter::Create(path));
  target.Sweep("copying", "BACKUP", {}, [&](const remote::Reply& page) {
    const std::optional<std::string_view> effects = page[2].text();
    Must(effects ? writer->Add(*effects) : page.Unexpected());
    // A rest after each page leaves the CPUs and the disk to the store's clients.
    if (!target.stopped()) std::this_thread::sleep_for(std::chrono::microseconds(200));
  });
  const std::uint64_t bytes = Must(writer->Finish());
  report.Add("file", Value::Words(path));
  report.Add("bytes", Value::Bytes(static_cast<std::int64_t>(bytes)));
  report.Add("point_in_time", Value::Flag(durable));
  return kFine;
}

Verdict Restore(const Arguments& arguments, Report& report) {
  const std::filesystem::path folder = FolderOf(arguments);
  RequireOwnership(folder);
  // A store that root makes in a service's folder is one that the service cannot open.
  if (geteuid() == 0 && !std::filesystem::exists(folder)) {
    RequireOwnership(std::filesystem::weakly_canonical(std::filesystem::absolute(folder) / ".."));
  }
  std::vector<std::string> patterns;
  for (const auto& [flag, pattern] : arguments.flags) {
    if (flag != "--keep-keys") continue;
    if (pattern.size() > resp::kPatternBytes) throw Failure("a pattern has at most 4096 bytes");
    patterns.push_back(pattern);
  }
  const auto is_claim = [&](std::string_view key) {
    return std::ranges::any_of(patterns, [&](auto& glob) { return resp::GlobMatches(glob, key); });
  };
  DeferInterrupts();
  const internal::Restored restored = [&] {
    Progress progress("restoring");
    return Must(internal::Restore(arguments.operands[0], folder, is_claim, [&](double share) {
      progress.Set(share / 2);  // Writing the store takes about as long as reading the backup.
      return CheckInterrupt();
    }));
  }();

  const Value time = Value::Time(restored.backed_up);
  report.Add("backed_up", time);
  report.Add("done_requests", Value::Number(restored.done));
  report.Add("unknown_requests", Value::Number(restored.unknown));
  report.Add("keys", Value::Number(restored.keys));
  report.Add("fences_start_above", Count(restored.highest_fence));
  report.Say("dropped",
             "Every token, ticket, code, lock and record was dropped, and so was every key that "
             "--keep-keys did not name.");
  report.Say("warning", absl::StrCat("Requests and claims made after the backup, at ", time.text,
                                     ", are forgotten and can run again."));
  return kFine;
}

}  // namespace once::admin
