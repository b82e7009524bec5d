// Issues and consumes tokens from many threads, each call synced before it returns, in once,
// RocksDB and SQLite. Rounds are interleaved and the median counts. Exits 1 below twice the better
// peer.
//
//   durable-bench [THREADS [TOKENS_A_THREAD [ROUNDS]]]

#include <rocksdb/db.h>
#include <sqlite3.h>

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include "../common/measure.h"
#include "base/random.h"
#include "data_folder.h"
#include "once/store.h"

namespace once::bench {
namespace {

std::string_view BytesOf(const Token& token) {
  return {reinterpret_cast<const char*>(token.bytes().data()), token.bytes().size()};
}

std::int64_t Now() { return std::chrono::system_clock::now().time_since_epoch().count(); }
std::int64_t Deadline() { return Now() + std::chrono::system_clock::duration(kTtl).count(); }

class Once {
 public:
  explicit Once(const std::filesystem::path& folder) : store_(Store::Open(folder).value()) {}

  Token Issue() { return store_.tokens().Issue(kOwner, kTtl).value(); }
  bool Consume(const Token& token) { return store_.tokens().Consume(token, kOwner).won(); }

 private:
  Store store_;
};

// Striped locks make the read and the delete atomic, and still let the deletes share a sync.
class RocksDb {
 public:
  explicit RocksDb(const std::filesystem::path& folder) {
    rocksdb::Options options;
    options.create_if_missing = true;
    rocksdb::DB* opened = nullptr;
    Expect(rocksdb::DB::Open(options, folder, &opened).ok(), "RocksDB opens");
    db_.reset(opened);
    synced_.sync = true;
  }

  Token Issue() {
    const Token token = internal::RandomToken();
    const std::string value = kOwner + std::to_string(Deadline());
    Expect(db_->Put(synced_, BytesOf(token), value).ok(), "RocksDB writes");
    return token;
  }

  bool Consume(const Token& token) {
    const std::lock_guard lock(
        locks_[std::hash<std::string_view>()(BytesOf(token)) % locks_.size()]);
    std::string value;
    return db_->Get({}, BytesOf(token), &value).ok() && value.starts_with(kOwner) &&
           std::stoll(value.substr(sizeof kOwner - 1)) >= Now() &&
           db_->Delete(synced_, BytesOf(token)).ok();
  }

 private:
  std::unique_ptr<rocksdb::DB> db_;
  rocksdb::WriteOptions synced_;
  std::array<std::mutex, 1024> locks_;
};

// SQLite has one writer at a time, so threads share a connection rather than sleep and retry.
class Sqlite {
 public:
  explicit Sqlite(const std::filesystem::path& folder) {
    Expect(sqlite3_open((folder / "tokens.db").c_str(), &db_) == SQLITE_OK, "SQLite opens");
    const char* const setup =
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE tokens (token BLOB PRIMARY KEY, owner TEXT, deadline INTEGER) WITHOUT ROWID";
    Expect(sqlite3_exec(db_, setup, nullptr, nullptr, nullptr) == SQLITE_OK, "SQLite is set up");
    sqlite3_prepare_v2(db_, "INSERT INTO tokens VALUES (?, ?, ?)", -1, &issue_, nullptr);
    sqlite3_prepare_v2(db_, "DELETE FROM tokens WHERE token = ? AND owner = ? AND deadline >= ?",
                       -1, &consume_, nullptr);
  }
  ~Sqlite() {
    sqlite3_finalize(issue_);
    sqlite3_finalize(consume_);
    sqlite3_close(db_);
  }

  Token Issue() {
    const Token token = internal::RandomToken();
    Expect(ChangesARow(issue_, token, Deadline()), "SQLite writes");
    return token;
  }
  bool Consume(const Token& token) { return ChangesARow(consume_, token, Now()); }

 private:
  bool ChangesARow(sqlite3_stmt* statement, const Token& token, std::int64_t time) {
    const std::lock_guard lock(mutex_);
    sqlite3_reset(statement);
    sqlite3_bind_blob(statement, 1, token.bytes().data(), sizeof token, nullptr);
    sqlite3_bind_text(statement, 2, kOwner, -1, nullptr);
    sqlite3_bind_int64(statement, 3, time);
    return sqlite3_step(statement) == SQLITE_DONE && sqlite3_changes(db_) == 1;
  }

  std::mutex mutex_;
  sqlite3* db_ = nullptr;
  sqlite3_stmt* issue_ = nullptr;
  sqlite3_stmt* consume_ = nullptr;
};

struct Rates {
  std::vector<double> issue;
  std::vector<double> consume;
};

template <typename Contender>
void Measure(int threads, int tokens_each, Rates& rates) {
  const DataFolder folder;
  Contender contender(folder.path);
  std::vector<std::vector<Token>> tokens(threads, std::vector<Token>(tokens_each));
  const double total = threads * tokens_each;
  const auto issue = [&](std::size_t thread) {
    for (Token& token : tokens[thread]) token = contender.Issue();
  };
  const auto consume = [&](std::size_t thread) {
    for (const Token& token : tokens[thread]) Expect(contender.Consume(token), "a consume wins");
  };
  rates.issue.push_back(total / TimeOnThreads(threads, issue));
  rates.consume.push_back(total / TimeOnThreads(threads, consume));
  Expect(!contender.Consume(tokens[0][0]), "a second consume loses");
}

int Run(int threads, int tokens_each, int rounds) {
  std::array<Rates, 3> rates;
  for (int round = 0; round < rounds; ++round) {
    Measure<Once>(threads, tokens_each, rates[0]);
    Measure<RocksDb>(threads, tokens_each, rates[1]);
    Measure<Sqlite>(threads, tokens_each, rates[2]);
  }
  std::printf("%-8s%10s%10s%10s  a second, on %d threads\n", "", "once", "RocksDB", "SQLite",
              threads);
  bool met = true;
  for (const auto& [name, row] :
       {std::pair("issue", &Rates::issue), {"consume", &Rates::consume}}) {
    std::array<double, 3> medians{};
    for (std::size_t i = 0; i < rates.size(); ++i) medians[i] = Quantile(rates[i].*row, 0.5);
    const double ratio = medians[0] / std::max(medians[1], medians[2]);
    std::printf("%-8s%10.0f%10.0f%10.0f  %.2fx of 2x\n", name, medians[0], medians[1], medians[2],
                ratio);
    met = met && ratio >= 2;
  }
  return met ? 0 : 1;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  const auto argument = [&](int i, int usual) { return i < argc ? std::stoi(argv[i]) : usual; };
  return once::bench::Run(argument(1, 16), argument(2, 1000), argument(3, 3));
}
