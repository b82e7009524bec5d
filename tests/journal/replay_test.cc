// Replaying a history that does not fit in memory.

#include "durable/replay.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "fixtures.h"
#include "rules/request_entry.h"
#include "support/failing_allocations.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kLimit = 1 << 20;
// The limit, replay's margin, and what it may add between two looks.
constexpr std::int64_t kMostBytes = kLimit + (1400 << 10);

class History : public ::testing::Test {
 protected:
  struct Replayed {
    Store store;
    int passes = 0;
    std::int64_t peak_bytes = 0;
  };

  History() {
    later_.Advance(1s);
    effects_.Note(TakeAnchor(writer_, {1, 1}));
  }

  // Valid until the next call.
  Key KeyOf(std::uint64_t number, Space space = Database(0)) {
    name_ = std::to_string(number);
    return writer_.MakeKey(space, name_);
  }
  void EndGroup() {
    groups_.emplace_back(effects_.bytes());
    effects_.Reset();
  }
  // A second later, on another boot.
  Replayed Run(Replay::Passes passes) {
    auto engine =
        std::make_unique<Engine>(Options{.max_memory_bytes = kLimit, .shards = 4}, &later_);
    Replay replay(*engine, passes);
    int count = 0;
    std::int64_t peak = 0;
    do {
      ++count;
      for (const std::string& group : groups_) {
        EXPECT_TRUE(replay.Apply(group).ok());
        peak = std::max(peak, engine->table().used_bytes());
      }
    } while (replay.EndPass({2, 2}));
    replay.Finish({2, 2});
    return {MakeLocalStore(std::move(engine)), count, peak};
  }

  FakeTime time_;
  FakeTime later_;
  Engine writer_{{.shards = 1}, &time_};
  const Millis now_ = writer_.clock().Now();
  const std::string value_ = std::string(1000, 'v');
  std::string name_;
  Effects effects_;
  std::vector<std::string> groups_;
};

TEST_F(History, OfExpiredKeysIsReplayedWithinTheLimitInTwoPasses) {
  for (int key = 0; key < 20'000; ++key) {
    effects_.Put(KeyOf(key), value_, key % 100 == 0 ? kNever : now_ + 100);
    EndGroup();
  }
  const Replayed replayed = Run(Replay::Passes::kAsNeeded);
  EXPECT_LE(replayed.peak_bytes, kMostBytes);
  EXPECT_EQ(replayed.passes, 2);
  EXPECT_EQ(replayed.store.stats().keys, 200);
}

TEST_F(History, KeepsWhatIsExtendedLongAfterAnAnchorHasPassedItsDeadline) {
  for (int key = 0; key < 20'000; ++key) {
    key % 200 < 100 ? effects_.Put(KeyOf(key), value_, now_ + 100)
                    : effects_.SetMember(KeyOf(key), Type::kHash, {"old", value_}, now_ + 100);
    EndGroup();
  }
  time_.Advance(500ms);
  effects_.Note(TakeAnchor(writer_, {1, 1}));
  for (int key = 0; key < 20'000; key += 200) {
    effects_.SetDeadline(KeyOf(key), now_ + 5'000);
    effects_.SetMember(KeyOf(key + 100), Type::kHash, {"new", "v"}, now_ + 5'000);
  }
  EndGroup();
  const Replayed replayed = Run(Replay::Passes::kAsNeeded);
  EXPECT_LE(replayed.peak_bytes, kMostBytes);
  const Contents contents = ContentsOf(replayed.store);
  EXPECT_EQ(contents.size(), 200);
  for (const auto& [key, content] : contents) {
    EXPECT_TRUE(content.value == value_ || content.fields.size() == 2);
  }
}

TEST_F(History, ThatFitsTakesOnePass) {
  for (int key = 0; key < 900; ++key) effects_.Put(KeyOf(key), value_, kNever);
  EndGroup();
  EXPECT_EQ(Run(Replay::Passes::kAsNeeded).passes, 1);
}

TEST_F(History, WhoseLiveEntriesExceedTheLimitOpensWholeAndRefusesGrowth) {
  for (int key = 0; key < 10'000; ++key) {
    effects_.Put(KeyOf(key), value_, kNever);
    effects_.SetMember(KeyOf(10'000), Type::kHash, {std::to_string(key), value_}, kNever);
  }
  EndGroup();
  const Replayed replayed = Run(Replay::Passes::kAsNeeded);
  const Contents contents = ContentsOf(replayed.store);
  EXPECT_EQ(contents.size(), 10'001);
  EXPECT_EQ(contents.at({Database(0), "10000"}).fields.size(), 10'000);
  EXPECT_TRUE(absl::IsResourceExhausted(replayed.store.keys().Claim("new", 1h).status()));
}

TEST_F(History, OfAnyEffectsEndsTheSameInManyPassesAsInOne) {
  std::mt19937_64 random(1);
  Anchor anchor = TakeAnchor(writer_, {1, 1});
  Scratch scratch;
  for (int step = 1; step <= 40'000; ++step) {
    const Space space = Database(static_cast<int>(random() % 2));
    const std::uint64_t number = random() % 6'000;
    const Millis deadline =
        random() % 50 == 0 ? kNever : now_ + static_cast<Millis>(random() % 1'100);
    const std::uint64_t choice = random() % 10;
    if (choice < 3) {
      effects_.Put(KeyOf(number, space), value_, deadline);
    } else if (choice < 5) {
      effects_.SetMember(KeyOf(number, space), Type::kHash, {std::to_string(step % 3), value_},
                         deadline);
    } else if (choice == 5) {
      effects_.SetDeadline(KeyOf(number, space), deadline);
    } else if (choice == 6) {
      effects_.EraseMember(KeyOf(number, space), std::to_string(step % 3));
    } else if (choice == 7) {
      effects_.Erase(KeyOf(number, space));
    } else {
      RequestEntry entry{.header = {.stage = RequestEntry::Stage(1 + random() % 4)}};
      effects_.Put(KeyOf(number, kRequestSpace), entry.Encode(scratch), deadline);
    }
    if (step % 15'000 == 0) effects_.Clear(space);
    if (step % 9'000 == 0) {
      anchor.store_nanos += 200'000'000;
      anchor.wall_nanos += 200'000'000;
      anchor.unconfirmed += 100;
      effects_.Note(anchor);
    }
    if (step % 100 == 0) EndGroup();
  }
  const Replayed in_many = Run(Replay::Passes::kAsNeeded);
  EXPECT_GT(in_many.passes, 2);
  EXPECT_TRUE(ContentsOf(in_many.store) == ContentsOf(Run(Replay::Passes::kOne).store));
}

TEST_F(History, ThrowsWhenMemoryRunsOutAndOpeningThenFailsWithAnError) {
  SimulatedDisk disk;
  ASSERT_TRUE(OpenOn(disk, Miniature(time_))->keys().Put("k", "v").ok());
  effects_.Put(KeyOf(1), std::string(100'000, 'v'), now_ + 100);
  effects_.SetDeadline(KeyOf(1), now_ + 200);
  for (int field = 0; field < 200; ++field) {
    effects_.SetMember(KeyOf(2), Type::kHash, {std::to_string(field), "v"}, now_ + 100);
  }
  for (std::int64_t allowed = 0;; ++allowed) {
    Engine engine({.max_memory_bytes = kLimit, .shards = 1}, &time_);
    DurableLog log(engine, Miniature(time_));
    Replay replay(engine);
    const auto apply = [&](std::string_view /*records*/) {
      const once::testing::FailingAllocations failing(allowed);
      return replay.Apply(effects_.bytes());
    };
    const absl::Status opened = log.Open(disk.Mount(), {.on_records = apply});
    ASSERT_TRUE(allowed > 0 || !opened.ok());
    if (opened.ok()) break;
    ASSERT_TRUE(absl::IsResourceExhausted(opened) && Mentions(opened, "memory")) << opened;
  }
}

}  // namespace
}  // namespace once::internal
