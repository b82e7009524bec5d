// once-bench: measures the linked-in store and RESP servers under contention.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "programs/once-bench/flags.h"
#include "programs/once-bench/report.h"
#include "programs/once-bench/run.h"
#include "programs/once-bench/server.h"

namespace once::bench {
namespace {

constexpr int kWrongAnswers = 1;
constexpr int kFailure = 2;

std::atomic<int> caught_signal = 0;

// Asks each server what it is, so that a bad URL shows before anything is measured.
std::vector<Row> PlanRows(const Sweep& sweep) {
  std::vector<Row> rows;
  std::size_t store = 0;
  const auto add = [&](const Label& label, const std::string& url, std::size_t shards) {
    for (std::size_t load = 0; load < sweep.loads.size(); ++load) {
      Plan& plan = rows.emplace_back(Row{store, load, label, sweep.loads[load], {}}).plan;
      plan.url = url;
      plan.durable = url.empty() && label.durability == "durable";
      plan.shards = shards;
    }
  };
  for (const std::string& url : sweep.urls) {
    add(Server(url).Identify(), url, kDefaultShards);
    ++store;
  }
  for (const std::string& durability : sweep.durability) {
    for (const std::size_t shards : sweep.shards) {
      add({"once", ONCE_VERSION, durability, ""}, "", shards);
    }
    ++store;
  }
  return rows;
}

// The first of these signals ends the sweep in good order. The same one again kills the process.
void CatchSignals() {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// Returns false if a run failed, which ends the sweep. The rows that never ran are removed.
bool Measure(std::vector<Row>& rows, std::size_t repeats) {
  bool failed = false;
  // Repeats are interleaved, so that a noisy moment does not fall on one row.
  const std::size_t runs = rows.size() * repeats;
  for (std::size_t run = 0; run < runs && caught_signal == 0 && !failed; ++run) {
    Row& row = rows[run % rows.size()];
    const std::string load = LoadName(row, rows);
    std::cerr << "run " << run + 1 << " of " << runs << ": " << StoreName(row, rows)
              << (row.plan.url.empty() ? ", shards " + std::to_string(row.plan.shards) : "")
              << (load.empty() ? "" : ", ") << load << '\n';
    try {
      row.repeats.push_back(Run(row.plan, caught_signal));
    } catch (const std::exception& error) {
      std::cerr << "once-bench: " << Place(row.label) << ": " << error.what() << '\n';
      failed = true;
    }
  }
  std::erase_if(rows, [](const Row& row) { return row.repeats.empty(); });
  return !failed;
}

// Where one form of the report goes: a file, "-" for standard output, or nowhere if `path` is
// empty.
class Output {
 public:
  // A path that cannot be written shows here, before the runs. An earlier report there is kept
  // until there is a new one.
  Output(std::string path, std::string (*format)(Rows)) : path_(std::move(path)), format_(format) {
    if (!path_.empty() && path_ != "-") Check(std::ofstream(path_, std::ios::app));
  }

  void Write(Rows rows) const {
    if (path_ == "-") {
      Check(std::cout << format_(rows) << std::flush);
    } else if (!path_.empty()) {
      Check(std::ofstream(path_) << format_(rows) << std::flush);
    }
  }

 private:
  void Check(const std::ostream& stream) const {
    if (!stream) throw std::runtime_error("cannot write " + (path_ == "-" ? "the report" : path_));
  }

  std::string path_;
  std::string (*format_)(Rows);
};

int RunSweep(const Sweep& sweep) {
  std::vector<Row> rows = PlanRows(sweep);
  const Output outputs[] = {{sweep.json == "-" || sweep.html == "-" ? "" : "-", Text},
                            {sweep.json, Json},
                            {sweep.html, Html}};
  CatchSignals();
  const bool finished = Measure(rows, sweep.repeats);
  if (!finished && rows.empty()) return kFailure;
  for (const Output& output : outputs) output.Write(rows);

  std::uint64_t wrong = 0;
  for (const Row& row : rows) wrong += Wrong(row);
  if (wrong > 0) {
    std::cerr << "once-bench: " << wrong << " tokens did not have exactly one winner\n";
    return kWrongAnswers;
  }
  // A shell stops its script only if the program dies of the signal.
  if (const int signal = caught_signal; signal != 0) std::raise(signal);
  return finished ? 0 : kFailure;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  try {
    const std::optional<once::bench::Sweep> sweep = once::bench::ReadFlags(argc, argv);
    return sweep ? once::bench::RunSweep(*sweep) : 0;
  } catch (const std::exception& error) {
    std::cerr << "once-bench: " << error.what() << '\n';
    return once::bench::kFailure;
  }
}
