// Transactions as a script or MULTI makes them, and as an event loop commits them.

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "crash_simulation.h"
#include "engine/transaction.h"

namespace once::internal {
namespace {

constexpr char kLargeHash[] = "a large hash";
constexpr char kLargeString[] = "a large string";
constexpr char kSmallValue[] = "a small value";
constexpr std::size_t kLargeFields = 200;
constexpr std::size_t kLargeBytes = 10'000;

struct Write {
  enum class Kind { kSetFields, kEraseFields, kSetDeadline, kPut, kPutFence, kErase, kClear };

  // Makes the write in the store.
  void ApplyTo(Transaction& transaction) {
    const Key key = transaction.engine().MakeKey(name.first, name.second);
    switch (kind) {
      case Kind::kSetFields:
        for (const std::string& field : fields) transaction.SetField(key, field, value);
        break;
      case Kind::kEraseFields:
        for (const std::string& field : fields) transaction.EraseField(key, field);
        break;
      case Kind::kSetDeadline:
        transaction.SetDeadline(key, deadline);
        break;
      case Kind::kPutFence:
        value = std::to_string(transaction.TakeFence(key));
        [[fallthrough]];
      case Kind::kPut:
        transaction.Put(key, value, deadline);
        break;
      case Kind::kErase:
        transaction.Erase(key);
        break;
      case Kind::kClear:
        transaction.Clear(key.space);
    }
  }

  // Makes it in the model, afterwards.
  void ApplyTo(Contents& contents) const {
    const auto found = contents.find(name);
    const bool is_hash = found != contents.end() && !found->second.fields.empty();
    switch (kind) {
      case Kind::kSetFields:
        if (!is_hash) contents[name] = {};
        for (const std::string& field : fields) contents[name].fields[field] = value;
        break;
      case Kind::kEraseFields:
        if (!is_hash) break;
        for (const std::string& field : fields) found->second.fields.erase(field);
        if (found->second.fields.empty()) contents.erase(found);
        break;
      case Kind::kSetDeadline:
        if (found != contents.end()) found->second.deadline = deadline;
        break;
      case Kind::kPutFence:
      case Kind::kPut:
        contents[name] = {.value = value, .deadline = deadline};
        break;
      case Kind::kErase:
        contents.erase(name);
        break;
      case Kind::kClear:
        std::erase_if(contents, [&](const auto& entry) { return entry.first.first == name.first; });
    }
  }

  EntryName name;
  Kind kind = Kind::kPut;
  std::vector<std::string> fields{};
  std::string value{};
  Millis deadline = kNever;
};

// The sizes of a workload's entries.
struct Scale {
  std::uint64_t keys;    // In each of two databases.
  std::uint64_t fields;  // The names that a hash draws on.
  std::uint64_t bytes;   // The most that one write holds.
};

Write::Kind AnyKind(std::mt19937_64& random) {
  using Kind = Write::Kind;
  const std::uint64_t choice = random() % 100;
  if (choice < 44) return Kind::kSetFields;
  if (choice < 84) return Kind::kEraseFields;
  if (choice < 91) return Kind::kSetDeadline;
  if (choice < 96) return Kind::kPut;
  if (choice < 98) return Kind::kPutFence;
  return choice < 99 ? Kind::kErase : Kind::kClear;
}

Write AnyWrite(const Scale& scale, const Contents& contents, Millis now, std::mt19937_64& random) {
  const Space space = Database(1 + static_cast<int>(random() % 2));
  Write write{.name = {space, "h" + std::to_string(random() % scale.keys)},
              .kind = AnyKind(random)};
  if (random() % 3 != 0) write.deadline = now + static_cast<Millis>(random() % 3000);

  // A run of fields. A new hash mostly starts with all of them, and then changes a few at a time.
  const auto found = contents.find(write.name);
  const bool is_new = found == contents.end() || found->second.fields.empty();
  const bool all = random() % 30 < (is_new ? 25U : 1U);
  const std::uint64_t count = all ? scale.fields : AnyScale(random, 1 + scale.fields / 8);
  const std::uint64_t first = random() % scale.fields;
  for (std::uint64_t i = 0; i < count; ++i) {
    write.fields.push_back(std::to_string((first + i) % scale.fields));
  }

  const std::uint64_t most = scale.bytes / (write.kind == Write::Kind::kPut ? 1 : count);
  const std::uint64_t bytes = random() % 2 == 0 ? random() % most : AnyScale(random, most);
  write.value = std::to_string(random() % 1000);
  write.value.resize(bytes, 'a');
  return write;
}

// A large value is one that fills several pages of a snapshot.
std::string SubjectOf(const Write& write, const Contents& contents) {
  if (write.kind == Write::Kind::kPut && write.value.size() >= kLargeBytes) return kLargeString;
  const auto found = contents.find(write.name);
  if (found == contents.end()) return kSmallValue;
  if (found->second.fields.size() >= kLargeFields) return kLargeHash;
  return found->second.value.size() >= kLargeBytes ? kLargeString : kSmallValue;
}

enum class Ending { kCommit, kRollback, kDestruction, kInvalidWrite };

absl::Status Transact(Engine& engine, std::vector<Write>& writes, Ending ending,
                      Position& position) {
  Transaction transaction(engine);
  transaction.LockAll();
  for (Write& write : writes) write.ApplyTo(transaction);
  if (ending == Ending::kCommit) return transaction.Commit(position);
  if (ending == Ending::kRollback) transaction.Rollback();
  if (ending == Ending::kInvalidWrite) {
    const std::string too_long(kMaxKeyBytes + 1, 'k');
    transaction.Put(engine.MakeKey(Database(1), too_long), "v");
    absl::Status status = transaction.Commit(position);
    if (status.ok()) return absl::InternalError("an invalid write was committed");
    if (!absl::IsInvalidArgument(status)) return status;
  }
  return absl::AbortedError("undone");
}

Workload Transactions(Scale scale) {
  return [scale](const Store& store, const Contents& contents, std::mt19937_64& random) {
    Engine& engine = EngineOf(store);
    const auto writes = std::make_shared<std::vector<Write>>(AnyScale(random, 5));
    for (Write& write : *writes) write = AnyWrite(scale, contents, engine.clock().Now(), random);
    const auto ending = random() % 5 < 3 ? Ending::kCommit : static_cast<Ending>(1 + random() % 3);
    return Action{.run = [&engine, writes,
                          ending](Position& at) { return Transact(engine, *writes, ending, at); },
                  .predict =
                      [writes](Contents& model) {
                        for (const Write& write : *writes) write.ApplyTo(model);
                      },
                  .subject = SubjectOf(writes->front(), contents)};
  };
}

// With few keys and few fields, hashes are often emptied, refilled and replaced.
TEST(Crash, TransactionsAreWholeOrAbsent) {
  EXPECT_EQ(SimulateCrashes({.workload = Transactions({.keys = 3, .fields = 3, .bytes = 6'000}),
                             .subjects = {kSmallValue}}),
            absl::OkStatus());
}

TEST(Crash, TransactionsOnLargeValuesAreWholeOrAbsent) {
  EXPECT_EQ(SimulateCrashes({.workload = Transactions({.keys = 1, .fields = 400, .bytes = 50'000}),
                             .crashes = CrashesWanted() / 2,
                             .subjects = {kLargeHash, kLargeString}}),
            absl::OkStatus());
}

}  // namespace
}  // namespace once::internal
