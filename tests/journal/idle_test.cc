// An idle store's threads sleep, and whatever needs them wakes them.

#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "fixtures.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

void Await(auto condition) {
  while (!condition()) std::this_thread::sleep_for(1ms);
}

bool Asleep(const Store& store) { return EngineOf(store).clock().Horizon() >= Slot::kFar; }

TEST(Idleness, SleepsAfterAWholeLookWithoutUseAndWakesOnce) {
  Idleness idleness;
  EXPECT_FALSE(idleness.NoteUse());
  EXPECT_FALSE(idleness.Advance());
  EXPECT_FALSE(idleness.NoteUse());
  EXPECT_FALSE(idleness.Advance());
  EXPECT_TRUE(idleness.Advance());
  EXPECT_TRUE(idleness.Advance());
  EXPECT_TRUE(idleness.NoteUse());
  EXPECT_FALSE(idleness.NoteUse());
}

// The stores fall asleep side by side, since each takes a second or two of real time.
TEST(IdleStore, SleepsUntilItIsNeeded) {
  const Store issuing = Store::InMemory();
  const Store claiming = Store::InMemory();
  const Store consuming = Store::InMemory();
  const Store expiring = Store::InMemory();
  const Token token = consuming.tokens().Issue("owner", 1h).value();
  ASSERT_TRUE(expiring.keys().Claim("key", 3500ms).won());
  for (const Store* store : {&issuing, &claiming, &consuming, &expiring}) {
    Await([&] { return Asleep(*store) || store->stats().expired > 0; });
  }

  ASSERT_TRUE(issuing.tokens().Issue("owner", 1ms).ok());
  ASSERT_TRUE(claiming.keys().Claim("key", 1ms).won());
  ASSERT_TRUE(consuming.tokens().Consume(token, "owner").won());
  Await([&] { return !Asleep(consuming); });
  for (const Store* store : {&issuing, &claiming, &expiring}) {
    Await([&] { return store->stats().expired == 1; });
  }
}

TEST(IdleStore, ChecksItsFolderBeforeItAnswersAgain) {
  const ScratchFolder folder;
  const Store reading = Store::Open(folder.path() / "reading").value();
  const Store writing = Store::Open(folder.path() / "writing").value();
  Await([&] { return LogOf(reading).journal().asleep() && LogOf(writing).journal().asleep(); });
  fs::rename(folder.path() / "reading", folder.path() / "a");
  fs::rename(folder.path() / "writing", folder.path() / "b");
  EXPECT_TRUE(absl::IsUnavailable(reading.keys().Get("key").status()));
  EXPECT_TRUE(absl::IsUnavailable(writing.keys().Claim("key", 1h).status()));
}

TEST(NewStore, TakesLittleDisk) {
  SimulatedDisk disk;
  const Store store = OpenOn(disk, {.journal = {}}).value();
  ASSERT_TRUE(store.keys().Claim("key", 1h).won());
  for (int round = 0; round < 3; ++round) {
    while (LogOf(store).journal().Prepare() == 0us) continue;
    ASSERT_TRUE(Settle(store).ok());
  }
  EXPECT_LT(disk.used_bytes(), 1500 << 10);
}

}  // namespace
}  // namespace once::internal
