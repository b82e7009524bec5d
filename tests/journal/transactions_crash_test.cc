// Transactions as a script or MULTI makes them, and as an event loop commits them.

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "crash_simulation.h"
#include "engine/transaction.h"
#include "support/members.h"

namespace once::internal {
namespace {

constexpr char kLargeCollection[] = "a large collection";
constexpr char kLargeString[] = "a large string";
constexpr char kSmallValue[] = "a small value";
constexpr std::size_t kManyMembers = 513;
constexpr std::size_t kLargeBytes = 10'000;

struct Write {
  enum class Kind {
    kSetMembers,
    kEraseMembers,
    kEraseRange,
    kPush,
    kPop,
    kRename,
    kAppend,
    kSetDeadline,
    kPut,
    kPutFence,
    kErase,
    kClear
  };

  // Makes the write in the store.
  void ApplyTo(Transaction& transaction) {
    const Key key = transaction.engine().MakeKey(name.first, name.second);
    switch (kind) {
      case Kind::kSetMembers:
        for (const auto& [member, text] : members) transaction.SetMember(key, type, {member, text});
        break;
      case Kind::kEraseMembers:
        for (const auto& [member, text] : members) transaction.EraseMember(key, member);
        break;
      case Kind::kEraseRange:
        if (const auto entry = transaction.Get(key); entry && IsOrdered(entry->type())) {
          const auto [first, count] = RangeOf(entry->collection().size());
          transaction.EraseRanks(key, first, count);
        }
        break;
      case Kind::kPush:
        for (int i = 0; i < kRun; ++i) transaction.Push(key, end, value);
        break;
      case Kind::kPop:
        if (const auto entry = transaction.Get(key); entry && entry->type() == Type::kList) {
          const std::size_t size = entry->collection().size();
          const std::size_t count = std::min<std::size_t>(size, kRun);
          transaction.EraseRanks(key, end == End::kFront ? 0 : size - count, count);
        }
        break;
      case Kind::kRename:
        transaction.Rename(key, transaction.engine().MakeKey(new_space(), name.second));
        break;
      case Kind::kAppend:
        transaction.Append(key, value);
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
    const auto is = [&](Type wanted) {
      return found != contents.end() && found->second.type == wanted;
    };
    const auto as = [&](Type wanted) -> Content& {
      return is(wanted) ? found->second : contents[name] = {.value = "", .type = wanted};
    };
    switch (kind) {
      case Kind::kSetMembers: {
        Members& all = as(type).fields;
        for (const auto& [member, text] : members) all[member] = text;
        break;
      }
      case Kind::kEraseMembers:
        if (found == contents.end() || is(Type::kString)) break;
        for (const auto& [member, text] : members) found->second.fields.erase(member);
        if (found->second.fields.empty()) contents.erase(found);
        break;
      case Kind::kEraseRange: {
        if (!is(Type::kSortedSet) && !is(Type::kList)) break;
        Members& all = found->second.fields;
        const std::vector<std::string> names = NamesInOrder(all, found->second.type);
        const auto [first, count] = RangeOf(names.size());
        for (std::size_t rank = first; rank < first + count; ++rank) all.erase(names[rank]);
        break;
      }
      case Kind::kPush: {
        Members& list = as(Type::kList).fields;
        for (int i = 0; i < kRun; ++i) PushTo(list, end, value);
        break;
      }
      case Kind::kPop:
        if (!is(Type::kList)) break;
        for (int i = 0; i < kRun && !found->second.fields.empty(); ++i)
          PopFrom(found->second.fields, end);
        if (found->second.fields.empty()) contents.erase(found);
        break;
      case Kind::kRename:
        if (found == contents.end()) break;
        contents[{new_space(), name.second}] = std::move(found->second);
        contents.erase(found);
        break;
      case Kind::kAppend:
        as(Type::kString).value += value;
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

  // The first rank and the count. It never takes the first member.
  [[nodiscard]] std::pair<std::size_t, std::size_t> RangeOf(std::size_t size) const {
    const std::size_t first = 1 + value.size() % size;
    return {first, std::min(size - first, 3 + size / 16)};
  }
  [[nodiscard]] Space new_space() const { return Database(name.first == Database(1) ? 2 : 1); }

  static constexpr int kRun = 2;  // Of pushes or pops.

  EntryName name;
  Kind kind = Kind::kPut;
  Type type = Type::kHash;
  End end = End::kFront;
  Members members{};
  std::string value{};
  Millis deadline = kNever;
};

// The sizes of a workload's entries.
struct Scale {
  std::uint64_t keys;   // In each of two databases.
  std::uint64_t names;  // That a collection draws on.
  std::uint64_t bytes;  // The most that one write holds.
};

Write::Kind AnyKind(Type type, std::mt19937_64& random) {
  using Kind = Write::Kind;
  const std::uint64_t choice = random() % 100;
  if (choice < 40 && type == Type::kList) return choice < 20 ? Kind::kPush : Kind::kPop;
  if (choice >= 66 && choice < 78 && IsOrdered(type)) return Kind::kEraseRange;
  if (choice < 78) return choice % 2 == 0 ? Kind::kSetMembers : Kind::kEraseMembers;
  if (choice < 81) return Kind::kRename;
  if (choice < 85) return Kind::kAppend;
  if (choice < 91) return Kind::kSetDeadline;
  if (choice < 96) return Kind::kPut;
  if (choice < 98) return Kind::kPutFence;
  return choice < 99 ? Kind::kErase : Kind::kClear;
}

Write AnyWrite(const Scale& scale, const Contents& contents, Millis now, std::mt19937_64& random) {
  const Space space = Database(1 + static_cast<int>(random() % 2));
  Write write{.name = {space, std::to_string(random() % scale.keys)},
              .end = random() % 2 == 0 ? End::kFront : End::kBack};
  const auto found = contents.find(write.name);
  const bool is_new = found == contents.end() || found->second.fields.empty() || random() % 30 == 0;
  write.type = is_new ? kCollectionTypes[random() % kCollectionTypes.size()] : found->second.type;
  write.kind = AnyKind(write.type, random);
  if (random() % 3 != 0) write.deadline = now + static_cast<Millis>(random() % 3000);

  // A run of members. A new collection mostly starts with all, and then changes a few at a time.
  const bool all = random() % 30 < (is_new ? 25U : 1U);
  const std::uint64_t count = all ? scale.names : AnyScale(random, 1 + scale.names / 8);
  const std::uint64_t most = scale.bytes / (write.kind == Write::Kind::kPut ? 1 : count);
  const std::uint64_t bytes = random() % 2 == 0 ? random() % most : AnyScale(random, most);
  write.value = std::to_string(random() % 1000);
  write.value.resize(bytes, 'a');
  const std::uint64_t first = random() % scale.names;
  for (std::uint64_t i = 0; i < count; ++i) {
    write.members.insert(MemberNumber(write.type, (first + i) % scale.names, write.value));
  }
  return write;
}

// A large value is one that fills several pages of a snapshot.
std::string SubjectOf(const Write& write, const Contents& contents) {
  if (write.kind == Write::Kind::kPut && write.value.size() >= kLargeBytes) return kLargeString;
  const auto found = contents.find(write.name);
  if (found == contents.end()) return kSmallValue;
  if (found->second.fields.size() >= kManyMembers) return kLargeCollection;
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

// With few keys and few names, collections are often emptied, refilled and replaced.
TEST(Crash, TransactionsAreWholeOrAbsent) {
  EXPECT_EQ(SimulateCrashes({.workload = Transactions({.keys = 3, .names = 3, .bytes = 6'000}),
                             .subjects = {kSmallValue}}),
            absl::OkStatus());
}

TEST(Crash, TransactionsOnLargeValuesAreWholeOrAbsent) {
  EXPECT_EQ(SimulateCrashes({.workload = Transactions({.keys = 1, .names = 700, .bytes = 50'000}),
                             .crashes = CrashesWanted() / 2,
                             .subjects = {kLargeCollection, kLargeString}}),
            absl::OkStatus());
}

}  // namespace
}  // namespace once::internal
