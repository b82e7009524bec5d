// Checking a stopped store, and salvaging a damaged one.

#include <chrono>
#include <fstream>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "durable/durable_log.h"
#include "durable/rebuild.h"
#include "durable/replay.h"
#include "once/recovery.h"
#include "rules/codes.h"
#include "rules/request_entry.h"

namespace once {
namespace internal {
namespace {

namespace fs = std::filesystem;

constexpr char kDroppedList[] = "dropped.txt";
// The deadline that marks a code's entry as in doubt, until a later write gives it a real one.
constexpr Millis kInDoubt = kNever;

absl::StatusOr<std::unique_ptr<journal::Folder>> FindStore(const fs::path& path,
                                                           journal::Access access) {
  auto folder = journal::OpenFolder(path, access);
  if (!folder.ok()) return folder;
  if (absl::Status found = journal::FindJournal(**folder); !found.ok()) return found;
  return folder;
}

absl::Status CheckEffects(std::string_view effects) {
  for (Effect effect; !effects.empty();) {
    if (!DecodeEffect(effects, effect)) return MalformedEffectError();
  }
  return absl::OkStatus();
}

std::string Utc(const char* format, std::int64_t wall_nanos) {
  return absl::FormatTime(format, absl::FromUnixNanos(wall_nanos), absl::UTCTimeZone());
}

// Whether an out-of-date entry can only make its callers wait or be refused. Any other may be a
// permission that the unreadable writes used up.
bool HarmlessIfStale(Space space, const Entry& entry) {
  return space == kLockSpace ||
         (space == kRequestSpace && !RequestEntry::Decode(entry.value()).released());
}

class Salvage {
 public:
  explicit Salvage(fs::path path) : path_(std::move(path)) {}

  absl::StatusOr<SalvageReport> Run(std::unique_ptr<journal::Folder> folder) {
    DurableLog log(engine_, durability_);
    const journal::Visitor visitor{
        .on_records = [this](std::string_view effects) { return Apply(effects); },
        .on_damage = [this](const journal::Damage& damage) { Pass(damage); }};
    if (absl::Status opened = log.Open(std::move(folder), visitor); !opened.ok()) return opened;
    if (report_.damage.empty()) return report_;
    if (lost_since_) CloseWindow("the store stopped");
    replay_.Finish(durability_.boot_id);
    SkipLostFences(engine_);
    LockCodesInDoubt();

    absl::Status status = KeepEvidence();
    if (status.ok()) status = ReplaceHistory(log);
    if (!status.ok()) return status;
    ForEachEntry(engine_, engine_.clock().Now(), [this](auto&&...) { ++report_.entries_kept; });
    return report_;
  }

 private:
  absl::Status Apply(std::string_view effects) {
    const std::int64_t before = replay_.anchor().value_or(Anchor{}).store_nanos;
    absl::Status applied = replay_.Apply(effects);
    const Anchor after = replay_.anchor().value_or(Anchor{});
    if (lost_since_ && after.store_nanos != before) {
      CloseWindow(Utc(kTime, after.wall_nanos + 1'000'000'000));
    }
    return applied;
  }

  void Pass(const journal::Damage& damage) {
    report_.damage.push_back(damage.description);
    if (damage.in_snapshot) {
      if (std::exchange(snapshot_damaged_, true)) return;
      report_.warnings.emplace_back(
          "Claims and requests of any age may be missing: part of the snapshot is unreadable.");
      return;
    }
    if (!lost_since_) {
      const std::optional<Anchor>& anchor = replay_.anchor();
      lost_since_ = anchor ? Utc(kTime, anchor->wall_nanos) : "the store's creation";
    }
    DropAllInDoubt();
  }

  void CloseWindow(const std::string& until) {
    report_.warnings.push_back(absl::StrCat("Claims and requests made between ",
                                            lost_since_.value_or(""), " and ", until,
                                            " may be missing, and cannot be listed."));
    lost_since_.reset();
  }

  // Erases each entry that may have been spent, and notes its key and deadline in `dropped_`.
  void DropAllInDoubt() {
    Effects changes;
    Effects listed;
    const Millis intact_until = replay_.anchor().value_or(Anchor{}).store_nanos / 1'000'000;
    ForEachEntry(engine_, 0, [&](Space space, std::string_view text, const Entry& entry) {
      if (HarmlessIfStale(space, entry)) return;
      const Key key = engine_.MakeKey(space, text);
      // Dropping a code's entry would forget its failures.
      if (space == kCodeSpace && entry.deadline() >= intact_until) {
        return changes.Put(key, entry.value(), kInDoubt);
      }
      changes.Erase(key);
      listed.Put(key, "", entry.deadline());
    });
    // Effects that were just encoded are well formed.
    replay_.Apply(changes.bytes()).IgnoreError();
    Replay(dropped_).Apply(listed.bytes()).IgnoreError();
  }

  void LockCodesInDoubt() {
    std::vector<std::string> in_doubt;
    ForEachEntry(engine_, 0, [&](Space space, std::string_view text, const Entry& entry) {
      if (space == kCodeSpace && entry.deadline() == kInDoubt) in_doubt.emplace_back(text);
    });
    if (in_doubt.empty()) return;
    Transaction transaction(engine_);
    std::string bytes;
    for (const std::string& text : in_doubt) {
      const Key key = engine_.MakeKey(kCodeSpace, text);
      transaction.Lock(key);
      transaction.Apply(key, [&](const Current& current) { return AssumeLockout(current, bytes); });
      Position position = 0;
      transaction.Commit(position).IgnoreError();  // It grows nothing, and there is no log yet.
    }
    report_.warnings.emplace_back(
        "Each subject with a code or a failure from before the damage is now locked out.");
  }

  absl::Status KeepEvidence() {
    report_.evidence = path_ / Utc("damaged-%Y%m%dT%H%M%E3SZ", engine_.clock().WallNanos());
    const auto folder = journal::OpenFolder(report_.evidence, journal::Access::kCreate);
    if (!folder.ok()) return folder.status();
    // Links take no space, and the journal changes none of the files that it has read past damage.
    // It does write to the temporary ones.
    std::error_code error;
    for (fs::directory_iterator file(path_, error), end; !error && file != end;) {
      if (file->is_regular_file(error) && file->path().extension() != ".tmp") {
        fs::create_hard_link(*file, report_.evidence / file->path().filename(), error);
      }
      if (!error) file.increment(error);
    }
    if (error) {
      return absl::UnavailableError(absl::StrCat("cannot link the damaged files into ",
                                                 report_.evidence.string(), ": ", error.message()));
    }
    const auto list = (*folder)->Create(kDroppedList);
    if (!list.ok()) return list.status();
    if (!ListDropped(report_.evidence / kDroppedList)) {
      return absl::UnavailableError(absl::StrCat("cannot write ", (*folder)->PathOf(kDroppedList)));
    }
    const absl::Status synced = (*list)->Sync();
    return synced.ok() ? (*folder)->Sync() : synced;
  }

  // Whether a dropped entry would still be live, and no later write has replaced all of it.
  bool IsMissed(const Key& key, Millis dropped_deadline) {
    Transaction transaction(engine_);
    transaction.Lock(key);
    const std::optional<Entry> kept = transaction.Get(key);
    // A collection has only the members that were written after the damage.
    return kept ? kept->type() != Type::kString : dropped_deadline >= transaction.now();
  }

  // Leaves out tokens, tickets and codes, which are not claims. A request that was dropped had been
  // released, and so stood for a token.
  bool ListDropped(const fs::path& path) {
    std::ofstream out(path);
    for (const std::string& warning : report_.warnings) out << "# " << warning << '\n';
    ForEachEntry(dropped_, 0, [&](Space space, std::string_view text, const Entry& entry) {
      if (!IsMissed(engine_.MakeKey(space, text), entry.deadline())) return;
      ++report_.entries_dropped;
      if (space == kTokenSpace || space == kRequestSpace || space >= kTicketSpace) return;
      const int database = static_cast<int>(space) - static_cast<int>(Database(0));
      out << (database < kDatabases ? absl::StrCat("db", database) : "record") << " \""
          << absl::CHexEscape(std::string(text)) << "\"\n";
    });
    return out.flush().good();
  }

  static constexpr char kTime[] = "%Y-%m-%d %H:%M:%S UTC";

  const fs::path path_;
  const Durability durability_{.journal = {}};
  Engine engine_{{}};
  Engine dropped_{{}};
  Replay replay_{engine_};
  SalvageReport report_;
  bool snapshot_damaged_ = false;
  std::optional<std::string> lost_since_;  // Set from damage in the log until the next anchor.
};

}  // namespace
}  // namespace internal

absl::StatusOr<CheckReport> CheckStore(const std::filesystem::path& folder) {
  const auto found = internal::FindStore(folder, journal::Access::kRead);
  if (!found.ok()) return found.status();
  if (absl::Status locked = (*found)->Lock(); !locked.ok()) return locked;
  const absl::StatusOr<journal::Layout> layout =
      journal::Read(**found, {.on_records = internal::CheckEffects});
  if (!layout.ok()) return layout.status();
  CheckReport report{.files = layout->segments.size() + (layout->snapshot_bytes > 0 ? 1 : 0),
                     .bytes = layout->snapshot_bytes,
                     .torn_bytes = layout->torn_bytes};
  for (const auto& [number, bytes] : layout->segments) report.bytes += bytes;
  return report;
}

absl::StatusOr<SalvageReport> SalvageStore(const std::filesystem::path& folder) {
  auto found = internal::FindStore(folder, journal::Access::kWrite);
  if (!found.ok()) return found.status();
  return internal::Salvage(folder).Run(*std::move(found));
}

std::string CheckReport::ToString() const {
  std::string text = absl::StrCat("No damage in ", bytes, " bytes of ", files, " file(s).");
  if (torn_bytes > 0) {
    absl::StrAppend(&text, " The last ", torn_bytes,
                    " bytes are an unfinished write, which opening the store will drop.");
  }
  return text;
}

std::string SalvageReport::ToString() const {
  if (damage.empty()) return "No damage; nothing was dropped.";
  return absl::StrCat(absl::StrJoin(damage, "\n"), "\nKept ", entries_kept, " entries and dropped ",
                      entries_dropped, " that may have been spent.\n",
                      absl::StrJoin(warnings, "\n"),
                      "\nAny dropped key that was a claim can be won again. They are listed in ",
                      (evidence / internal::kDroppedList).string(), ", beside the damaged files.");
}

}  // namespace once
