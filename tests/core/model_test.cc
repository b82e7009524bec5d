// Random transactions against a plain map, on an injected clock.

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <set>

#include "core/shapes.h"
#include "store/transaction.h"
#include "support/fake_time.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

struct Item {
  std::string value;
  std::map<std::string, std::string> fields;
  Millis deadline = kNever;

  friend bool operator==(const Item&, const Item&) = default;
};
using Name = std::pair<Space, std::string>;
using Model = std::map<Name, Item>;

Item ItemOf(const Entry& entry) {
  Item item{std::string(entry.value()), {}, entry.deadline()};
  if (entry.fields() != nullptr) item.fields.insert(entry.fields()->begin(), entry.fields()->end());
  return item;
}

class ModelTest : public testing::TestWithParam<std::uint64_t> {
 protected:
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

  // Does one random thing to both the key and `item`, which is what the key should hold.
  void Step(Transaction& transaction, const Key& key, std::optional<Item>& item, bool shrinking) {
    const Millis deadline = RandomDeadline(transaction.now());
    const std::string value = ValueFor(std::string(key.text), random_);
    const std::string field = std::to_string(random_() % 3);
    switch (shrinking && random_() % 8 != 0 ? 2 : random_() % 6) {
      case 0:
      case 1:
        transaction.Put(key, value, deadline);
        item = Item{value, {}, deadline};
        break;
      case 2:
        EXPECT_EQ(transaction.Erase(key), item.has_value());
        item.reset();
        break;
      case 3:
        EXPECT_EQ(transaction.SetDeadline(key, deadline), item.has_value());
        if (item) item->deadline = deadline;
        break;
      case 4:
        if (!item || item->fields.empty()) item = Item();
        EXPECT_EQ(transaction.SetField(key, field, value),
                  item->fields.insert_or_assign(field, value).second);
        break;
      default:
        const bool erased = item && item->fields.erase(field) == 1;
        EXPECT_EQ(transaction.EraseField(key, field), erased);
        if (erased && item->fields.empty()) item.reset();
    }
    if (item && item->deadline < transaction.now()) item.reset();
    const std::optional<Entry> entry = transaction.Get(key);
    EXPECT_TRUE((entry ? std::optional(ItemOf(*entry)) : std::nullopt) == item);
  }

  void RunTransaction(bool shrinking) {
    std::vector<Name> names;
    std::vector<Key> keys;
    for (auto count = 1 + random_() % 3; count > 0; --count) {
      names.emplace_back(Database(static_cast<int>(random_() % 2)), KeyNumber(random_() % 1200));
    }
    for (const auto& [space, text] : names) keys.push_back(engine_.MakeKey(space, text));
    transaction_.Lock(keys);
    std::map<Name, std::optional<Item>> touched;
    for (const Name& name : names) {
      const auto found = model_.find(name);
      const bool live = found != model_.end() && found->second.deadline >= transaction_.now();
      touched[name] = live ? std::optional(found->second) : std::nullopt;
    }
    for (int step = 0; step < 3; ++step) {
      const std::size_t i = random_() % keys.size();
      Step(transaction_, keys[i], touched[names[i]], shrinking);
    }
    if (random_() % 4 == 0) {
      transaction_.Rollback();
      return;
    }
    Commit();
    for (const auto& [name, item] : touched) {
      model_.erase(name);
      if (item) model_[name] = *item;
    }
  }

  void ClearDatabase(bool commit) {
    transaction_.LockAll();
    transaction_.Clear(Database(0));
    if (!commit) {
      transaction_.Rollback();
      return;
    }
    Commit();
    std::erase_if(model_, [](const auto& item) { return item.first.first == Database(0); });
  }

  void ExpectSameContents() {
    time_.Advance(3s);
    engine_.Tidy();
    std::erase_if(model_,
                  [&](const auto& item) { return item.second.deadline < engine_.clock().Now(); });
    Model found;
    std::uint64_t cursor = 0;
    do {
      transaction_.LockCursor(cursor);
      cursor =
          transaction_.Scan(cursor, 1 + random_() % 100, [&](Space space, auto key, auto& entry) {
            EXPECT_TRUE(found.emplace(Name(space, key), ItemOf(entry)).second);
          });
      Commit();
    } while (cursor != 0);
    EXPECT_TRUE(found == model_);

    std::uint64_t expiring = 0;
    for (const auto& [name, item] : model_) {
      expiring += name.first == Database(1) && item.deadline != kNever ? 1 : 0;
    }
    EXPECT_EQ(engine_.stats().keys, model_.size());
    EXPECT_EQ(engine_.table().Count(Database(1)).expiring, expiring);
  }

  void Commit() {
    Position position = 0;
    EXPECT_TRUE(transaction_.Commit(position).ok());
  }

  std::mt19937_64 random_{GetParam()};
  FakeTime time_;
  Engine engine_{{.shards = std::size_t{1} << GetParam() * 2}, &time_};
  Transaction transaction_{engine_};
  Model model_;
};

TEST_P(ModelTest, AgreesWithAPlainMapThroughGrowthShrinkingExpiryAndRollback) {
  for (int round = 0; round < 6 && !HasFailure(); ++round) {
    for (int i = 0; i < 2000; ++i) {
      RunTransaction(/*shrinking=*/round % 3 != 0);
      time_.Advance(random_() % 2000 * 1us);
      if (i % 50 == 0) engine_.Tidy();
    }
    if (round % 3 == 0) ClearDatabase(/*commit=*/round > 0);
    ExpectSameContents();
  }
  transaction_.LockAll();
  transaction_.ClearAtCommit(Database(0));
  Commit();
  std::erase_if(model_, [](const auto& item) { return item.first.first == Database(0); });
  ExpectSameContents();
  transaction_.LockAll();
  transaction_.ClearAtCommit(Database(1));
  Commit();
  EXPECT_EQ(engine_.stats().memory_bytes, 0U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, testing::Values(0, 1, 2));

TEST(Scan, SeesEachLastingKeyOnceWhileTheTableGrowsAndShrinks) {
  constexpr std::uint64_t kLasting = 600;
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 2});
  std::multiset<std::string> lasting;
  for (std::uint64_t i = 0; i < kLasting; ++i) {
    ASSERT_TRUE(store.keys().Claim(KeyNumber(i), kForever).won());
    lasting.insert(KeyNumber(i));
  }
  std::multiset<std::string> seen;
  Transaction transaction(EngineOf(store));
  std::uint64_t cursor = 0;
  int pages = 0;
  do {
    transaction.LockCursor(cursor);
    cursor =
        transaction.Scan(Database(0), cursor, 64,
                         [&](Space, std::string_view key, const Entry&) { seen.emplace(key); });
    transaction.Rollback();
    if (++pages % 4 == 0) {
      time.Advance(3s);
      EngineOf(store).Tidy();
    } else {
      ASSERT_TRUE(store.tokens().IssueMany("filler", 1s, 1000).ok());
    }
  } while (cursor != 0);
  EXPECT_GT(pages, 8);
  EXPECT_TRUE(seen == lasting);
}

TEST(Fields, ALargeHashAgreesWithAPlainMapAndFreesItsBytes) {
  std::mt19937_64 random(1);
  Fields fields;
  std::map<std::string, std::string> model;
  for (int i = 0; i < 6000; ++i) {
    const std::string name = KeyNumber(random() % 500);
    const std::optional old = model.contains(name) ? std::optional(model[name]) : std::nullopt;
    if (random() % 6000 > static_cast<unsigned>(i)) {
      EXPECT_EQ(fields.Set(name, model[name] = ValueFor(name, random)), old);
    } else {
      model.erase(name);
      EXPECT_EQ(fields.Erase(name), old);
    }
  }
  EXPECT_EQ(decltype(model)(fields.begin(), fields.end()), model);
  for (const auto& item : model) fields.Erase(item.first);
  EXPECT_EQ(fields.bytes(), 0);
}

}  // namespace
}  // namespace once::internal
