// once-bench: measures the linked-in store, or any RESP server, under contention.

#include <CLI/CLI.hpp>
#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/process.h"
#include "programs/once-bench/report.h"
#include "programs/once-bench/run.h"

namespace once::bench {
namespace {

constexpr const char* kAbout =
    R"(Measures the linked-in store, or any RESP server, under contention.

Threads share a pool of live tokens and take steps of three kinds:
  spend   consume a live token; its winner issues another in its place
  miss    consume a token that was never issued
  claim   claim a new key, then delete it
Each flag marked ... (except --mix) takes a list such as 1,2,4,8, and every combination is run.
Exits 1 if any token had no winner or more than one, and 2 after any other failure.
)";

// A live token's share of the ledger and of the table, with some to spare.
constexpr std::size_t kBytesPerToken = 100;

std::atomic<int> caught_signal = 0;

// The flags as they were given.
struct Sweep {
  Plan base;
  std::vector<std::size_t> threads = {AllowedCpus().size()};
  std::vector<std::size_t> shards = {base.shards};
  std::vector<std::size_t> live = {base.live};
  std::vector<std::size_t> pipeline = {base.pipeline};
  std::vector<double> duplicates = {base.duplicates};
  std::vector<double> zipf = {base.zipf};
  std::vector<double> rate = {base.rate};
  std::vector<std::string> durability = {"memory"};
  std::vector<std::string> mix = {"spend=1"};
  std::size_t repeats = 1;
  std::string json;
};

// Unlike CLI::Range, it refuses "nan".
CLI::Validator Between(double least, double most) {
  const std::string range = absl::StrCat(least, " to ", most);
  const auto problem = [=](const std::string& text) {
    double number = 0;
    const bool good = absl::SimpleAtod(text, &number) && number >= least && number <= most;
    return good ? "" : absl::StrCat("'", text, "' is not a number from ", range);
  };
  return {problem, range};
}

void AddFlags(CLI::App& app, Sweep& sweep) {
  const auto list = [&](const char* name, auto& values, const char* help) {
    return app.add_option(name, values, help)->delimiter(',');
  };
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "once-bench " ONCE_VERSION);
  CLI::Option* const url = app.add_option(
      "--url", sweep.base.url,
      "A server to measure, as redis[s]://[[user]:password@]host[:port][/db]. Only keys under a "
      "new once-bench: prefix are touched. Without it, the linked-in store.");
  // An unset shell variable must not get the linked-in store measured in a server's place.
  url->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
  list("--threads", sweep.threads, "Threads, each with its own connection")
      ->check(CLI::Range(1, 10'000));
  list("--shards", sweep.shards, "Shards of the linked-in store, rounded up to a power of two")
      ->check(CLI::Range(1, 65'536))
      ->excludes(url);
  list("--durability", sweep.durability, "Of the linked-in store")
      ->check(CLI::IsMember({"memory", "durable"}))
      ->excludes(url);
  app.add_option("--dir", sweep.base.dir, "Where a durable run makes, and then removes, its folder")
      ->check(CLI::ExistingDirectory);
  list("--live", sweep.live, "Live tokens, up to what memory holds")
      ->check(CLI::Range(
          std::size_t{1},
          std::min<std::size_t>(1'000'000'000, internal::AllowedMemoryBytes() / kBytesPerToken)));
  list("--mix", sweep.mix, "Weights of the steps, such as spend=80,miss=15,claim=5");
  list("--duplicates", sweep.duplicates, "Share of spends that race for another thread's token")
      ->check(Between(0, 0.99));
  list("--zipf", sweep.zipf, "Skew in the choice of token: 0 is uniform, 0.99 is usual")
      ->check(Between(0, 10));
  list("--pipeline", sweep.pipeline, "Tokens in one batch call or one pipeline")
      ->check(CLI::Range(1, 10'000));
  list("--rate", sweep.rate,
       "Operations a second, with latency counted from the intended send time; 0 is a "
       "closed loop")
      ->check(Between(0, 1e10));
  app.add_option("--seconds", sweep.base.seconds, "Length of each run")
      ->check(Between(0.01, 86'400));
  app.add_option("--repeats", sweep.repeats, "Runs of each combination; the median is shown")
      ->check(CLI::Range(1, 1000));
  app.add_flag("--pin", sweep.base.pin, "Pin each thread to a CPU, in turn");
  app.add_option("--json", sweep.json,
                 "Also write JSON to this file; - writes it in place of the table");
}

void ReadMix(const std::vector<std::string>& mix, Plan& plan) {
  const std::map<std::string, double*> weights = {
      {"spend", &plan.spend}, {"miss", &plan.miss}, {"claim", &plan.claim}};
  plan.spend = 0;
  for (const std::string& part : mix) {
    const std::size_t equals = part.find('=');
    const auto weight = weights.find(part.substr(0, equals));
    const std::string number = equals == std::string::npos ? "1" : part.substr(equals + 1);
    if (weight == weights.end() || !Between(0, 1e6)(number).empty()) {
      throw CLI::ValidationError("--mix", "'" + part + "' is not spend=N, miss=N or claim=N");
    }
    *weight->second = std::stod(number);
  }
  if (plan.spend + plan.miss + plan.claim == 0) {
    throw CLI::ValidationError("--mix", "all weights are 0");
  }
}

std::vector<Row> Combinations(const Sweep& sweep) {
  std::vector<Row> rows = {{sweep.base, {}}};
  const auto vary = [&rows](const auto& values, auto field) {
    for (const Row& row : std::exchange(rows, {})) {
      for (const auto& value : values) rows.emplace_back(row).plan.*field = value;
    }
  };
  std::vector<bool> durable;
  for (const std::string& mode : sweep.durability) durable.push_back(mode == "durable");
  vary(durable, &Plan::durable);
  vary(sweep.live, &Plan::live);
  vary(sweep.shards, &Plan::shards);
  vary(sweep.pipeline, &Plan::pipeline);
  vary(sweep.zipf, &Plan::zipf);
  vary(sweep.duplicates, &Plan::duplicates);
  vary(sweep.rate, &Plan::rate);
  vary(sweep.threads, &Plan::threads);
  return rows;
}

// The first of these signals ends the sweep in good order. The same one again kills the process.
void CatchSignals() {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// Returns whether every token had one winner.
bool RunSweep(const Sweep& sweep) {
  std::ofstream file;
  if (!sweep.json.empty() && sweep.json != "-") {
    file.open(sweep.json);
    if (!file) throw std::runtime_error("cannot write " + sweep.json);
  }
  std::vector<Row> rows = Combinations(sweep);
  std::uint64_t wrong = 0;
  // Repeats are interleaved, so that a noisy moment does not fall on one row.
  const std::size_t runs = rows.size() * sweep.repeats;
  for (std::size_t run = 0; run < runs && caught_signal == 0; ++run) {
    Row& row = rows[run % rows.size()];
    std::cerr << "run " << run + 1 << " of " << runs << ": " << row.plan.threads << " threads, "
              << row.plan.live << " live tokens\n";
    wrong += row.repeats.emplace_back(Run(row.plan, caught_signal)).wrong;
  }
  std::erase_if(rows, [](const Row& row) { return row.repeats.empty(); });
  std::cout << (sweep.json == "-" ? Json(rows) : Table(rows)) << std::flush;
  if (file.is_open() && !(file << Json(rows)).flush()) {
    throw std::runtime_error("cannot write " + sweep.json);
  }
  if (wrong > 0) {
    std::cerr << "once-bench: " << wrong << " tokens did not have exactly one winner\n";
  }
  return wrong == 0;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  once::bench::Sweep sweep;
  CLI::App app(once::bench::kAbout, "once-bench");
  try {
    AddFlags(app, sweep);
    app.parse(argc, argv);
    once::bench::ReadMix(sweep.mix, sweep.base);
    once::bench::CatchSignals();
    if (!RunSweep(sweep)) return 1;
    // A shell stops its script only if the program dies of the signal.
    if (const int signal = once::bench::caught_signal; signal != 0) std::raise(signal);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::cerr << "once-bench: " << error.what() << '\n';
    return 2;
  }
}
