// purge and adopt: the commands that change many entries.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "programs/once-admin/commands.h"
#include "programs/once-admin/console.h"
#include "programs/once-admin/target.h"

namespace once::admin {
namespace {

// What a purge covers.
struct Selection {
  std::string_view word;  // As ONCE.ADMIN PURGE takes it.
  std::optional<std::string> name;
  std::string description;
};

Selection Select(const Arguments& arguments) {
  std::vector<Selection> chosen;
  if (arguments.Has("--all-tokens")) chosen.push_back({"TOKENS", std::nullopt, "all owners"});
  if (const auto word = arguments.Value("--scope")) {
    const std::string scope = arguments.Text(*word);
    chosen.push_back({"SCOPE", scope, "the scope " + Value::Quoted(scope).text});
  }
  if (const auto word = arguments.Value("--owner")) {
    const std::string owner = arguments.Text(*word);
    chosen.push_back({"OWNER", owner, "the owner " + Value::Quoted(owner).text});
  }
  if (const auto hex = arguments.Value("--owner-hash")) {
    if (hex->size() != 16 || !std::ranges::all_of(*hex, absl::ascii_isxdigit)) {
      throw Failure("--owner-hash takes the 16 hex digits that top shows");
    }
    chosen.push_back({"OWNER", absl::HexStringToBytes(*hex), "the owner with hash " + *hex});
  }
  if (chosen.size() == 1) return chosen.front();
  throw Failure("purge takes exactly one of --scope, --owner, --owner-hash and --all-tokens");
}

struct Purged {
  std::int64_t tokens = 0;
  std::int64_t done = 0;
  std::int64_t unknown = 0;
  std::int64_t running = 0;
};

Purged SweepPurge(const Target& target, const Selection& selection, bool drops) {
  Purged purged;
  const auto add = [&](const remote::Reply& page) {
    purged.tokens += NumberAt(page, 2);
    purged.done += NumberAt(page, 3);
    purged.unknown += NumberAt(page, 4);
    purged.running += NumberAt(page, 5);
  };
  const std::string doing = drops ? "purging" : "counting";
  const std::string_view mode = drops ? "DROP" : "COUNT";
  if (selection.name) {
    target.Sweep(doing, "PURGE", {mode, selection.word, *selection.name}, add);
  } else {
    target.Sweep(doing, "PURGE", {mode, selection.word}, add);
  }
  return purged;
}

std::string Consequence(const Selection& selection, const Purged& found) {
  if (selection.word != "SCOPE") {
    return absl::StrCat("This drops ", found.tokens, " tokens of ", selection.description,
                        ". Each will be refused, so its holder needs a new one. Nothing will run "
                        "again.");
  }
  return absl::StrCat("This drops ", found.done, " done and ", found.unknown,
                      " unknown requests of ", selection.description,
                      ". A retry of any of them will run again. ", found.running,
                      " running requests stay. Any request of the scope that ends before the purge "
                      "reaches it is dropped too, even one that is made after this count.");
}

struct Adopted {
  std::int64_t moved = 0;
  std::int64_t voided = 0;
  std::int64_t elsewhere = 0;
  std::int64_t foreign = 0;
  std::int64_t left = 0;
  std::vector<std::string> examples;  // Of the keys left.
};

Adopted SweepAdopt(const Target& target, const std::string& doing, const std::string& prefix,
                   const std::string& database) {
  constexpr std::size_t kMostExamples = 100;
  Adopted adopted;
  target.Sweep(doing, "ADOPT", {prefix, database}, [&](const remote::Reply& page) {
    adopted.moved += NumberAt(page, 2);
    adopted.voided += NumberAt(page, 3);
    adopted.elsewhere += NumberAt(page, 4);
    adopted.foreign += NumberAt(page, 5);
    const remote::ReplyView left = page[6];
    adopted.left += std::ssize(left);
    for (std::size_t i = 0; i < left.size() && adopted.examples.size() < kMostExamples; ++i) {
      adopted.examples.emplace_back(left[i].text().value_or(""));
    }
  });
  return adopted;
}

}  // namespace

Verdict Purge(const Arguments& arguments, Report& report) {
  const Selection selection = Select(arguments);
  const Target target(arguments);
  Purged purged = SweepPurge(target, selection, /*drops=*/false);
  const bool dry_run = arguments.Has("--dry-run");
  if (dry_run) {
    report.Say("consequence", Consequence(selection, purged));
  } else if (purged.tokens + purged.done + purged.unknown > 0) {
    Confirm(arguments, Consequence(selection, purged));
    purged = SweepPurge(target, selection, /*drops=*/true);
  }
  report.Add("dry_run", Value::Flag(dry_run));
  report.Add("tokens_dropped", Value::Number(purged.tokens));
  report.Add("done_dropped", Value::Number(purged.done));
  report.Add("unknown_dropped", Value::Number(purged.unknown));
  report.Add("running_kept", Value::Number(purged.running));
  return kFine;
}

Verdict Adopt(const Arguments& arguments, Report& report) {
  const std::string prefix = arguments.Text(arguments.operands[0]);
  if (prefix.find_first_of("{}") != std::string::npos) throw Failure("a prefix has no braces");
  const std::string database = std::to_string(arguments.Number("--database", 0));
  const Target target(arguments);
  const Adopted first = SweepAdopt(target, "adopting", prefix, database);
  // Whatever a second pass can move was written during the first.
  const Adopted second = SweepAdopt(target, "verifying", prefix, database);
  const bool still_written = second.moved + second.voided > 0;
  const bool missed = first.moved + first.voided == 0 && second.elsewhere + second.foreign > 0;

  report.Add("moved", Value::Number(first.moved + second.moved));
  report.Add("generations_voided", Value::Number(first.voided + second.voided));
  report.Add("in_other_databases", Value::Number(second.elsewhere));
  report.Add("with_other_prefixes", Value::Number(second.foreign));
  report.Add("left", Value::Number(second.left));
  report.BeginList("left_keys");
  for (const std::string& key : second.examples) report.AddRow({{"key", Value::Quoted(key)}});
  if (still_written) {
    report.Say("warning", "A redis:// client is still writing. Stop it, and run adopt again.");
  } else if (second.left > 0) {
    report.Say("warning",
               "The keys left are malformed, or the store has another entry of the same name. "
               "Delete whichever of the two is wrong, and run adopt again.");
  } else if (missed) {
    report.Say("warning",
               "Nothing was moved, but redis:// clients have keys under another prefix or in "
               "another database. Check PREFIX, including any final colon, and --database.");
  } else if (first.moved == 0) {
    report.Say("note", "Nothing is stored under that prefix in database " + database + ".");
  }
  return still_written || second.left > 0 || missed ? kNeedsAttention : kFine;
}

}  // namespace once::admin
