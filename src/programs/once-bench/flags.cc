#include "programs/once-bench/flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/process.h"
#include "programs/once-bench/results.h"
#include "programs/once-bench/run.h"

namespace once::bench {
namespace {

constexpr const char* kAbout =
    R"(Measures the linked-in store and RESP servers under contention.

  How does it compare with my Redis?   once-bench --url redis://localhost:6379 --linked
  How many shards?                     once-bench --shards 1,16,256,1024,4096

Threads share a pool of live tokens and take steps of three kinds:
  spend   consume a live token; its winner issues another in its place
  miss    consume a token that was never issued
  claim   claim a new key, then delete it
Each flag marked ... (except --url and --mix) takes a list such as 1,2,4,8, and every combination
is run. A number may end in k, M or G.
Exits 1 if any token had no winner or more than one, and 2 after any other failure.
)";

// A live token's share of the ledger and of the table, with some to spare.
constexpr std::size_t kBytesPerToken = 100;
constexpr std::size_t kRepeatsToCompare = 5;

// The flags as they were given.
struct Flags {
  Sweep sweep;
  Plan base;
  bool linked = false;
  std::vector<std::string> durability = {"memory"};
  std::vector<std::size_t> shards = {base.shards};
  std::vector<std::size_t> threads = {AllowedCpus().size()};
  std::vector<std::size_t> live = {base.live};
  std::vector<std::size_t> pipeline = {base.pipeline};
  std::vector<double> duplicates = {base.duplicates};
  std::vector<double> zipf = {base.zipf};
  std::vector<double> rate = {base.rate};
  std::vector<std::string> mix = {"spend=1"};
};

// Reads a number such as "0.5", "100k" or "2.5M", if it is in the range. "nan" never is.
std::optional<double> ReadNumber(std::string text, double least, double most) {
  const std::map<char, const char*> exponents = {{'k', "e3"}, {'m', "e6"}, {'g', "e9"}};
  const auto exponent = exponents.find(text.empty() ? ' ' : absl::ascii_tolower(text.back()));
  if (exponent != exponents.end()) text.replace(text.size() - 1, 1, exponent->second);
  double number = 0;
  const bool good = absl::SimpleAtod(text, &number) && number >= least && number <= most;
  return good ? std::optional(number) : std::nullopt;
}

// Checks a number, and rewrites it in the form that CLI11 reads.
CLI::Validator Between(double least, double most, bool whole = false) {
  const std::string range = absl::StrCat(Short(least), " to ", Short(most));
  const auto rewrite = [=](std::string& text) {
    const std::optional<double> number = ReadNumber(text, least, most);
    if (!number || (whole && *number != std::floor(*number))) {
      return absl::StrCat("'", text, "' is not a ", whole ? "whole " : "", "number from ", range);
    }
    text = absl::StrFormat("%.17g", *number);
    return std::string();
  };
  return {rewrite, range};
}

CLI::Validator UpTo(std::size_t most) { return Between(1, static_cast<double>(most), true); }

void AddFlags(CLI::App& app, Flags& flags) {
  const auto list = [&](const char* name, auto& values, const char* help) {
    return app.add_option(name, values, help)->delimiter(',')->capture_default_str();
  };
  app.set_version_flag("--version", "once-bench " ONCE_VERSION);
  // A password may hold a comma, so this flag is repeated and not split.
  app.add_option("--url", flags.sweep.urls,
                 "A server to measure, as redis[s]://[[user]:password@]host[:port][/db] or a "
                 "once:// URL. Repeat it for more. Only keys under a new once-bench: prefix are "
                 "touched. Without it, the linked-in store is measured.");
  app.add_flag(
      "--linked", flags.linked,
      "Measure the linked-in store beside the servers; --shards and --durability imply it");
  list("--threads", flags.threads, "Threads, each with its own connection")
      ->transform(UpTo(10'000));
  list("--shards", flags.shards, "Shards of the linked-in store, rounded up to a power of two")
      ->transform(UpTo(65'536));
  list("--durability", flags.durability, "Of the linked-in store")
      ->check(CLI::IsMember({"memory", "durable"}));
  app.add_option("--dir", flags.base.dir, "Where a durable run makes, and then removes, its folder")
      ->capture_default_str()
      ->check(CLI::ExistingDirectory);
  list("--live", flags.live, "Live tokens, up to what memory holds")
      ->transform(UpTo(
          std::min<std::size_t>(1'000'000'000, internal::AllowedMemoryBytes() / kBytesPerToken)));
  list("--mix", flags.mix, "Weights of the steps, such as spend=80,miss=15,claim=5");
  list("--duplicates", flags.duplicates, "Share of spends that race for another thread's token")
      ->transform(Between(0, 0.99));
  list("--zipf", flags.zipf, "Skew in the choice of token: 0 is uniform, 0.99 is usual")
      ->transform(Between(0, 10));
  list("--pipeline", flags.pipeline, "Tokens in one batch call or one pipeline")
      ->transform(UpTo(10'000));
  list("--rate", flags.rate,
       "Operations a second, with latency counted from the intended send time; 0 is a closed loop")
      ->transform(Between(0, 1e10));
  app.add_option("--seconds", flags.base.seconds, "Length of each run")
      ->capture_default_str()
      ->transform(Between(0.01, 86'400));
  app.add_option("--repeats", flags.sweep.repeats,
                 "Runs of each combination; the median is shown. The default is 5 when stores or "
                 "shards are compared, and otherwise 1.")
      ->transform(UpTo(1000));
  app.add_flag("--pin", flags.base.pin, "Pin each thread to a CPU, in turn");
  app.add_option("--json", flags.sweep.json,
                 "Also write JSON to this file; - writes it in place of the table");
  app.add_option("--html", flags.sweep.html,
                 "Also write a page of charts to this file; - writes it in place of the table");
}

void ReadMix(const std::vector<std::string>& mix, Plan& plan) {
  const std::map<std::string, double*> weights = {
      {"spend", &plan.spend}, {"miss", &plan.miss}, {"claim", &plan.claim}};
  plan.spend = 0;
  for (const std::string& part : mix) {
    const std::size_t equals = part.find('=');
    const auto weight = weights.find(part.substr(0, equals));
    const std::optional<double> number =
        equals == std::string::npos ? 1 : ReadNumber(part.substr(equals + 1), 0, 1e6);
    if (weight == weights.end() || !number) {
      throw CLI::ValidationError("--mix", "'" + part + "' is not spend=N, miss=N or claim=N");
    }
    *weight->second = *number;
  }
  if (plan.spend + plan.miss + plan.claim == 0) {
    throw CLI::ValidationError("--mix", "all weights are 0");
  }
}

std::vector<Plan> Loads(const Flags& flags) {
  std::vector<Plan> loads = {flags.base};
  const auto vary = [&loads](const auto& values, auto field) {
    for (const Plan& load : std::exchange(loads, {})) {
      for (const auto& value : values) loads.emplace_back(load).*field = value;
    }
  };
  vary(flags.live, &Plan::live);
  vary(flags.pipeline, &Plan::pipeline);
  vary(flags.zipf, &Plan::zipf);
  vary(flags.duplicates, &Plan::duplicates);
  vary(flags.rate, &Plan::rate);
  vary(flags.threads, &Plan::threads);
  return loads;
}

Sweep SweepOf(const CLI::App& app, Flags& flags) {
  Sweep sweep = flags.sweep;
  // An unset shell variable must not get the linked-in store measured in a server's place.
  if (std::ranges::count(sweep.urls, "") > 0) throw CLI::ValidationError("--url", "it is empty");
  const auto place = [](const std::string& file) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(file));
  };
  if (!sweep.json.empty() && !sweep.html.empty() && place(sweep.json) == place(sweep.html)) {
    throw CLI::ValidationError("--html", "it names the same file as --json");
  }
  if (sweep.urls.empty() || flags.linked || app.count("--shards") + app.count("--durability") > 0) {
    sweep.durability = flags.durability;
  }
  for (const std::size_t wanted : flags.shards) {
    const std::size_t shards = std::bit_ceil(wanted);
    if (std::ranges::count(sweep.shards, shards) == 0) sweep.shards.push_back(shards);
  }
  if (sweep.repeats == 0) {
    const bool compares = sweep.urls.size() + sweep.durability.size() * sweep.shards.size() > 1;
    sweep.repeats = compares ? kRepeatsToCompare : 1;
  }
  ReadMix(flags.mix, flags.base);
  sweep.loads = Loads(flags);
  return sweep;
}

// CLI11 quotes what it does not understand, which may be a URL whose --url was left out.
std::string WithoutUrls(const std::string& message) {
  const std::size_t scheme_end = message.find("://");
  if (scheme_end == std::string::npos) return message;
  return message.substr(0, scheme_end) + "://... (each URL needs its own --url)";
}

}  // namespace

std::optional<Sweep> ReadFlags(int argc, char** argv) {
  Flags flags;
  CLI::App app(kAbout, "once-bench");
  AddFlags(app, flags);
  try {
    app.parse(argc, argv);
    return SweepOf(app, flags);
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw std::runtime_error(WithoutUrls(error.what()) + "; see --help");
  }
}

}  // namespace once::bench
