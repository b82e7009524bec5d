// Random transactions against a plain map, on a durable store that is compacting most of the time.
// Transactions are undone, allocations fail, the disk fills, the wall clock steps, and the store is
// stopped and opened again. The map alone says what the store must hold.

#include <gtest/gtest.h>

#include <map>
#include <new>
#include <optional>

#include "core/shapes.h"
#include "engine/transaction.h"
#include "fixtures.h"
#include "support/failing_allocations.h"
#include "support/members.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
using once::testing::FailingAllocations;

using Name = Contents::key_type;
using Item = std::optional<Content>;

Item ItemOf(const std::optional<Entry>& entry) {
  return entry ? Item(ContentOf(*entry)) : std::nullopt;
}

class ModelTest : public ::testing::TestWithParam<std::uint64_t> {
 protected:
  // What can go wrong, each of which must happen during a compaction.
  enum Trouble {
    kUndone,
    kNoMemory,
    kFullDisk,
    kClockStep,
    kLargeValue,
    kLargeCollection,
    kTroubles
  };

  ModelTest() { Open(); }

  Engine& engine() { return EngineOf(*store_); }
  bool OneIn(std::uint64_t count) { return random_() % count == 0; }
  void Note(Trouble trouble) { seen_[trouble] += LogOf(*store_).compactor().running() ? 1 : 0; }

  void Open() {
    store_.reset();
    disk_.set_capacity(UINT64_MAX);
    const Options options{.shards = std::size_t{1} << GetParam() % 3 * 2};
    store_ = MakeLocalStore(OpenEngine(disk_.Mount(), options, Miniature(time_)).value());
  }

  Millis RandomDeadline(Millis now) {
    constexpr Millis kYear = Millis{366} * 24 * 3600 * 1000;
    const auto upto = [&](Millis most) { return static_cast<Millis>(random_() >> 1) % most; };
    const std::array deadlines = {kNever,
                                  now + upto(3) - 1,
                                  now + upto(5000),
                                  now + upto(kYear),
                                  now + upto(500 * kYear),
                                  Slot::kFar - 1 + upto(3)};
    return deadlines[random_() % deadlines.size()];
  }

  std::string RandomValue(const Key& key) {
    if (!OneIn(300)) return ValueFor(std::string(key.text), random_);
    Note(kLargeValue);
    return std::string(std::size_t{3000} << random_() % 7, 'L');
  }

  // Calls the store with as many allocations as this transaction has left.
  auto Limited(auto call) {
    const FailingAllocations failing(allocations_ == INT64_MAX ? INT64_MAX : allocations_--);
    return call();
  }

  void ChangeMembers(Transaction& transaction, const Key& key, Item& item, bool large, bool set) {
    if (large) Note(kLargeCollection);
    const bool keeps_type = item && item->type != Type::kString && !OneIn(large ? 100 : 10);
    const Type type =
        keeps_type ? item->type : kCollectionTypes[random_() % kCollectionTypes.size()];
    for (auto count = large ? 1 + random_() % 60 : 1; count > 0; --count) {
      const std::string text = large ? std::to_string(random_()) : RandomValue(key);
      const auto pair = MemberNumber(type, random_() % (large ? 1500 : 3), text);
      const Member member{pair.first, pair.second};
      if (set) {
        if (!item || item->type != type) item = Content{.value = "", .type = type};
        EXPECT_EQ(Limited([&] { return transaction.SetMember(key, type, member); }),
                  item->fields.insert_or_assign(pair.first, pair.second).second);
      } else {
        const bool erased = item && item->fields.erase(pair.first) == 1;
        EXPECT_EQ(Limited([&] { return transaction.EraseMember(key, member.name); }), erased);
        if (erased && item->fields.empty()) item.reset();
      }
    }
  }

  // Does one random thing to both the key and `item`, which is what the key should hold.
  void Step(Transaction& transaction, const Key& key, Item& item, bool shrinking) {
    const Millis deadline = RandomDeadline(transaction.now());
    const bool large = key.text.starts_with("large");
    std::uint64_t choice = shrinking && !OneIn(8) ? 2 : random_() % 6;
    if (large && !OneIn(200)) choice = 4 + random_() % 2;
    if (choice == 0 && item && item->type == Type::kString) {
      const std::string value = RandomValue(key);
      EXPECT_EQ(Limited([&] { return transaction.Append(key, value); }),
                (item->value += value).size());
    } else if (choice < 2) {
      const std::string value = RandomValue(key);
      Limited([&] { transaction.Put(key, value, deadline); });
      item = Content{value, {}, deadline};
    } else if (choice == 2) {
      EXPECT_EQ(Limited([&] { return transaction.Erase(key); }), item.has_value());
      item.reset();
    } else if (choice == 3) {
      EXPECT_EQ(Limited([&] { return transaction.SetDeadline(key, deadline); }), item.has_value());
      if (item) item->deadline = deadline;
    } else {
      ChangeMembers(transaction, key, item, large, /*set=*/choice == 4);
    }
    if (item && item->deadline < transaction.now()) item.reset();
    EXPECT_TRUE(ItemOf(transaction.Get(key)) == item);
  }

  // Returns whether it committed.
  bool Finish(Transaction& transaction) {
    if (OneIn(3)) {
      Note(kUndone);
      return false;
    }
    Position position = 0;
    const absl::Status status = Limited([&] { return transaction.Commit(position); });
    if (status.ok()) return true;
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    Note(kFullDisk);
    return false;
  }

  void RunTransaction(bool shrinking) {
    std::map<Name, Item> touched;
    for (auto count = 1 + random_() % 3; count > 0; --count) {
      const std::string text = OneIn(12) ? "large" : KeyNumber(random_() % 600);
      touched[{Database(static_cast<int>(random_() % 2)), text}];
    }
    std::vector<Key> keys;
    for (const auto& [name, item] : touched)
      keys.push_back(engine().MakeKey(name.first, name.second));
    Transaction transaction(engine());
    transaction.Lock(keys);
    for (auto& [name, item] : touched) {
      const auto found = model_.find(name);
      if (found != model_.end() && found->second.deadline >= transaction.now())
        item = found->second;
    }

    allocations_ = OneIn(6) ? static_cast<std::int64_t>(random_() % 4) : INT64_MAX;
    bool committed = false;
    try {
      for (int step = 0; step < 3; ++step) {
        const Key& key = keys[random_() % keys.size()];
        Step(transaction, key, touched[{key.space, std::string(key.text)}], shrinking);
      }
      if (keys.size() > 1 && OneIn(20)) {
        Item& from = touched.begin()->second;
        EXPECT_EQ(Limited([&] { return transaction.Rename(keys[0], keys[1]); }), from.has_value());
        if (from) std::next(touched.begin())->second = std::exchange(from, std::nullopt);
      }
      committed = Finish(transaction);
    } catch (const std::bad_alloc&) {
      Note(kNoMemory);
    }
    {
      const FailingAllocations none(0);
      transaction.Rollback();
    }
    if (!committed) return;
    for (const auto& [name, item] : touched) {
      model_.erase(name);
      if (item) model_[name] = *item;
    }
  }

  void Disturb() {
    DurableLog& log = LogOf(*store_);
    time_.Advance(random_() % 2000 * 1us);
    if (OneIn(50)) engine().Tidy();
    if (OneIn(20)) log.journal().Prepare();
    if (OneIn(20)) {
      EXPECT_EQ(log.Wait(log.journal().appended()), absl::OkStatus());
    }
    if (!log.compactor().running()) log.compactor().Request();
    log.Upkeep();
    if (OneIn(300)) disk_.set_capacity(disk_.used_bytes());
    if (OneIn(60)) disk_.set_capacity(UINT64_MAX);
    if (OneIn(200)) {
      time_.StepWallClock((static_cast<std::int64_t>(random_() % 200) - 100) * 1h);
      Note(kClockStep);
    }
  }

  // The disk that `Disturb` fills is often freed again before the log has used up its room.
  void FillTheDiskDuringACompaction() {
    Compactor& compactor = LogOf(*store_).compactor();
    compactor.Request();
    while (!compactor.running()) ASSERT_EQ(compactor.Step().status(), absl::OkStatus());
    disk_.set_capacity(disk_.used_bytes());
    const int refusals = seen_[kFullDisk];
    while (seen_[kFullDisk] == refusals && !HasFailure()) RunTransaction(/*shrinking=*/false);
    disk_.set_capacity(UINT64_MAX);
  }

  void ClearDatabase(Space space, bool lazily) {
    allocations_ = INT64_MAX;
    Transaction transaction(engine());
    transaction.LockAll();
    lazily ? transaction.Flush(space, Transaction::Freeing::kInBackground)
           : transaction.Clear(space);
    if (!Finish(transaction)) return;
    std::erase_if(model_, [space](const auto& item) { return item.first.first == space; });
  }

  void ExpectSameContents() {
    const Millis now = engine().clock().Now();
    std::erase_if(model_, [now](const auto& item) { return item.second.deadline < now; });
    Contents found;
    const auto add = [&](Space space, std::string_view key, const Entry& entry) {
      EXPECT_TRUE(found.emplace(Name(space, key), *ItemOf(entry)).second);
    };
    Transaction transaction(engine());
    std::uint64_t cursor = 0;
    do {
      transaction.LockCursor(cursor);
      cursor = transaction.Scan(cursor, 1 + random_() % 100, add);
      transaction.Rollback();
    } while (cursor != 0);
    EXPECT_TRUE(found == model_);
  }

  void ExpectSameCounts() {
    time_.Advance(3s);
    engine().Tidy();
    ExpectSameContents();
    std::uint64_t expiring = 0;
    for (const auto& [name, item] : model_) {
      expiring += name.first == Database(1) && item.deadline != kNever ? 1 : 0;
    }
    EXPECT_EQ(engine().stats().keys, model_.size());
    EXPECT_EQ(engine().table().Count(Database(1)).expiring, expiring);
  }

  std::mt19937_64 random_{GetParam()};
  FakeTime time_;
  SimulatedDisk disk_;
  std::optional<Store> store_;
  Contents model_;
  std::int64_t allocations_ = INT64_MAX;
  std::array<int, kTroubles> seen_{};
};

TEST_P(ModelTest, AgreesWithAPlainMapThroughEveryTroubleAndRestart) {
  for (int round = 0; round < 24 && !HasFailure(); ++round) {
    if (round % 8 == 1) FillTheDiskDuringACompaction();
    for (int i = 0; i < 300; ++i) {
      RunTransaction(/*shrinking=*/round / 4 % 3 == 2);
      Disturb();
    }
    if (round % 8 == 3) ClearDatabase(Database(0), /*lazily=*/OneIn(2));
    ExpectSameCounts();
    Open();
    ExpectSameContents();
  }
  for (int trouble = 0; trouble < kTroubles; ++trouble) EXPECT_GT(seen_[trouble], 0) << trouble;

  while (!model_.empty() && !HasFailure()) {
    ClearDatabase(model_.begin()->first.first, /*lazily=*/true);
  }
  ExpectSameCounts();
  EXPECT_EQ(engine().stats().memory_bytes, 0U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, ::testing::Values(0, 1, 2));

}  // namespace
}  // namespace once::internal
