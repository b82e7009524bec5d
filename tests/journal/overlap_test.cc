// Groups that are on their way to the disk together: when they overlap, the order of their answers,
// and what recovery makes of every way in which they can land.

#include "journal/overlap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <latch>
#include <memory>
#include <optional>
#include <random>
#include <semaphore>
#include <string>
#include <thread>
#include <vector>

#include "fixtures.h"
#include "journal/journal.h"

namespace once::journal {
namespace {

using namespace std::chrono_literals;
using internal::Mentions;
using Files = SimulatedDisk::Files;
using Operation = SimulatedDisk::Operation;

void NoteMany(Overlap& overlap, int syncs, Overlap::Duration took, bool alone) {
  for (int i = 0; i < syncs; ++i) overlap.Note(kBlockBytes, took, alone);
}

TEST(Overlap, PaysOnlyWhileSmallSyncsAreUsuallySlow) {
  Overlap overlap(1ms);
  NoteMany(overlap, 100, 200us, true);
  NoteMany(overlap, 3, 1s, true);
  for (int i = 0; i < 100; ++i) overlap.Note(4 << 20, 10ms, true);
  EXPECT_FALSE(overlap.pays());
  NoteMany(overlap, 30, 3ms, true);
  NoteMany(overlap, 1000, 3300us, false);
  EXPECT_TRUE(overlap.pays());
  EXPECT_EQ(overlap.spacing(), 500us);
  NoteMany(overlap, 30, 200us, true);
  EXPECT_FALSE(overlap.pays());
}

TEST(Overlap, IsTriedLessAndLessOnADiskThatQueuesItsSyncs) {
  Overlap overlap(1ms);
  int overlapped = 0;
  for (int sync = 0; sync < 100'000; ++sync) {
    const bool crowded = overlap.pays();
    overlap.Note(kBlockBytes, crowded ? 16ms : 2ms, !crowded);
    overlapped += crowded ? 1 : 0;
  }
  EXPECT_GT(overlapped, 0);
  EXPECT_LT(overlapped, 500);
}

class OverlappingGroups : public ::testing::Test {
 protected:
  static constexpr std::size_t kGroups = 4;

  absl::StatusOr<std::unique_ptr<Journal>> Open(SimulatedDisk& disk, bool past_damage = false) {
    read_.clear();
    Visitor visitor{.on_records = [this](std::string_view records) {
      read_ += records;
      return absl::OkStatus();
    }};
    if (past_damage) visitor.on_damage = [this](const Damage&) { read_ += '!'; };
    return Journal::Open(disk.Mount(), options_, visitor);
  }

  std::string Recovered(const Files& files, bool past_damage = false) {
    SimulatedDisk disk(files);
    const absl::Status status = Open(disk, past_damage).status();
    return status.ok() ? read_ : absl::StatusCodeToString(status.code());
  }

  static void Commit(Journal& journal, const std::string& record) {
    ASSERT_EQ(journal.Wait(journal.Append(record).value()), absl::OkStatus());
  }

  // Commits "-", and then holds the groups "a" to "d" just before their writes.
  void StartGroups() {
    journal_ = Open(disk_).value();
    Commit(*journal_, "-");
    disk_.set_hook([this](Operation operation, const std::string&) {
      thread_local std::size_t mine = 0;
      if (operation == Operation::kWrite && started_ < kGroups) {
        mine = started_++;
        arrived_.release();
        gates_.at(mine).value().wait();
      }
      return fault_ ? fault_(operation, mine) : absl::OkStatus();
    });
    started_ = 0;
    for (std::size_t group = 0; group < kGroups; ++group) {
      gates_.at(group).emplace(1);
      ASSERT_TRUE(journal_->Append(std::string(1, static_cast<char>('a' + group))).ok());
      journal_->Hasten();
      syncers_.at(group) = std::jthread([this, group] { journal_->SyncDelegated(group); });
      arrived_.acquire();
    }
  }

  void Land(std::size_t group) {
    gates_.at(group).value().count_down();
    syncers_.at(group).join();
  }

  Files AllLanded() {
    StartGroups();
    for (std::size_t group = 0; group < kGroups; ++group) Land(group);
    return disk_.files();
  }

  static std::size_t OffsetOf(std::size_t group) { return (2 + group) * kBlockBytes; }

  const std::string first_ = SegmentName(1);
  Options options_{.min_segment_bytes = 8 * kBlockBytes,
                   .max_segment_bytes = 8 * kBlockBytes,
                   .keep_room = false,
                   .slow_sync = {}};
  std::function<absl::Status(Operation, std::size_t group)> fault_;
  std::atomic<std::size_t> started_ = 0;
  std::counting_semaphore<> arrived_{0};
  std::array<std::optional<std::latch>, kGroups> gates_;
  std::string read_;
  SimulatedDisk disk_;
  std::unique_ptr<Journal> journal_;
  std::array<std::jthread, kGroups> syncers_;
};

class LandingOrder : public OverlappingGroups, public ::testing::WithParamInterface<int> {};

TEST_P(LandingOrder, AGroupIsSyncedOnlyWithAllThatPrecedeIt) {
  std::array<std::size_t, kGroups> order = {0, 1, 2, 3};
  for (int i = 0; i < GetParam(); ++i) std::ranges::next_permutation(order);
  StartGroups();
  std::array<bool, kGroups> landed = {};
  for (const std::size_t group : order) {
    Land(group);
    landed.at(group) = true;
    const auto whole = static_cast<std::size_t>(std::ranges::find(landed, false) - landed.begin());
    EXPECT_EQ(journal_->synced(), 1 + whole);
    EXPECT_EQ(Recovered(disk_.files()), std::string("-abcd").substr(0, 1 + whole));
  }
}

INSTANTIATE_TEST_SUITE_P(Every, LandingOrder, ::testing::Range(0, 24));

TEST_F(OverlappingGroups, EveryMixOfAbsentTornAndWholeOpensAndStaysAsItOpened) {
  enum Fate { kWhole, kAbsent, kTornHeader, kTornBody, kFates };
  const Files landed = AllLanded();
  for (int mix = 0; mix < kFates * kFates * kFates * kFates; ++mix) {
    SCOPED_TRACE(mix);
    Files files = landed;
    std::string expected = "-abcd";
    for (std::size_t group = 0, rest = mix; group < kGroups; ++group, rest /= kFates) {
      char* const block = files[first_].data() + OffsetOf(group);
      if (rest % kFates == kAbsent) std::fill_n(block, kBlockBytes, '\0');
      if (rest % kFates == kTornHeader) block[8] ^= 1;
      if (rest % kFates == kTornBody) block[100] ^= 1;
      if (rest % kFates != kWhole) expected = expected.substr(0, 1 + group);
    }
    SimulatedDisk disk(files);
    std::mt19937_64 random(mix);
    std::vector<Files> cuts;
    disk.set_hook([&](Operation, const std::string&) {
      cuts.push_back(disk.AfterPowerCut(random));
      return absl::OkStatus();
    });
    const std::unique_ptr<Journal> journal = Open(disk).value();
    disk.set_hook(nullptr);
    for (const Files& cut : cuts) ASSERT_EQ(Recovered(cut), expected);
    Commit(*journal, "x");
    ASSERT_EQ(Recovered(disk.AfterPowerCut(random)), expected + "x");
  }
}

TEST_F(OverlappingGroups, ABadOneIsDamageOnceALaterGroupOrTheMarkerShowsThatItWasSynced) {
  const auto spoil_b = [&](Files files) {
    files[first_][OffsetOf(1) + 100] ^= 1;
    return files;
  };
  EXPECT_EQ(Recovered(spoil_b(AllLanded())), "-a");
  Files marked = spoil_b(disk_.files());
  marked[MarkerName({1, 3})] = "";
  EXPECT_EQ(Recovered(marked), "DATA_LOSS");
  EXPECT_EQ(Recovered(marked, /*past_damage=*/true), "-a!cd");

  Commit(*journal_, "e");
  EXPECT_EQ(Recovered(spoil_b(disk_.files())), "DATA_LOSS");
  EXPECT_EQ(Recovered(spoil_b(disk_.files()), /*past_damage=*/true), "-a!cde");
}

TEST_F(OverlappingGroups, NothingIsWrittenUntilThereIsSpaceToErase) {
  Files files = AllLanded();
  files[first_][OffsetOf(0) + 100] ^= 1;
  SimulatedDisk disk(files);
  disk.set_hook([&](Operation operation, const std::string& file) {
    const bool refused = operation == Operation::kWrite && file == first_;
    return refused ? absl::ResourceExhaustedError("full") : absl::OkStatus();
  });
  const std::unique_ptr<Journal> journal = Open(disk).value();
  EXPECT_TRUE(absl::IsResourceExhausted(journal->Append("x", Room::kKept).status()));
  disk.set_hook(nullptr);
  journal->Prepare();
  Commit(*journal, "y");
  EXPECT_EQ(Recovered(disk.files()), "-y");
}

TEST_F(OverlappingGroups, WhatWasReadIsSyncedThoughThereIsNoSpaceToErase) {
  fault_ = [](Operation operation, std::size_t group) {
    const bool skipped = operation == Operation::kSync || group == 1;
    return skipped ? absl::CancelledError() : absl::OkStatus();
  };
  AllLanded();
  const std::unique_ptr<SimulatedDisk> killed = disk_.AfterKill();
  killed->set_hook([&](Operation operation, const std::string&) {
    return operation == Operation::kWrite ? absl::ResourceExhaustedError("full") : absl::OkStatus();
  });
  const std::unique_ptr<Journal> journal = Open(*killed).value();
  ASSERT_EQ(read_, "-a");
  std::mt19937_64 random(1);
  for (int cut = 0; cut < 20; ++cut) ASSERT_EQ(Recovered(killed->AfterPowerCut(random)), "-a");
}

TEST_F(OverlappingGroups, AFailedSyncFailsTheLaterGroupsThatHadLanded) {
  fault_ = [](Operation operation, std::size_t group) {
    const bool fails = operation == Operation::kSync && group == 1;
    return fails ? absl::UnknownError("I/O error") : absl::OkStatus();
  };
  StartGroups();
  for (const std::size_t group : {2, 0, 1, 3}) Land(group);
  EXPECT_EQ(journal_->synced(), 2);
  for (const Position later : {3, 4, 5}) EXPECT_TRUE(Mentions(journal_->Wait(later), "I/O error"));
}

TEST_F(OverlappingGroups, OneThatLacksSpaceHoldsBackTheLaterOnesUntilItIsWritten) {
  std::atomic<bool> full = true;
  fault_ = [&](Operation operation, std::size_t group) {
    const bool refused = full && operation == Operation::kWrite && group % 2 == 0;
    return refused ? absl::ResourceExhaustedError("full") : absl::OkStatus();
  };
  AllLanded();
  EXPECT_EQ(journal_->synced(), 1);
  EXPECT_TRUE(Mentions(journal_->Wait(3), "may or may not"));
  full = false;
  EXPECT_EQ(journal_->Wait(5), absl::OkStatus());
  EXPECT_EQ(journal_->health(), absl::OkStatus());
  EXPECT_EQ(Recovered(disk_.files()), "-abcd");
  fault_ = nullptr;
}

TEST_F(OverlappingGroups, Version1GroupsProveThatTheOneBeforeWasSynced) {
  Files files = internal::ReadFolder(STORED_FOLDERS "/v1-0.1.0");
  std::string& log = files.at(SegmentName(4));
  const std::uint64_t id = ParseFileHeader(log.substr(0, kBlockBytes)).value().id;
  std::vector<std::size_t> groups;
  for (std::size_t offset = kBlockBytes; offset < log.size(); offset += kBlockBytes) {
    if (ParseGroupHeader(log.substr(offset, kBlockBytes), id)) groups.push_back(offset);
  }
  ASSERT_GE(groups.size(), 2);
  log[groups[groups.size() - 2] + GroupBuffer::kHeaderBytes] ^= 1;
  EXPECT_EQ(Recovered(files), "DATA_LOSS");
}

TEST_F(OverlappingGroups, ManyCallersAndCallbacksAreAnsweredOnlyForWhatAPowerCutKeeps) {
  options_.start_thread = internal::StartThread;
  options_.max_segment_bytes = 32 * kBlockBytes;
  disk_.set_hook([](Operation, const std::string&) {
    std::this_thread::yield();
    return absl::OkStatus();
  });
  journal_ = Open(disk_).value();
  std::atomic<std::size_t> answered = 0;
  std::vector<std::jthread> callers(12);
  for (std::size_t caller = 0; caller < callers.size(); ++caller) {
    callers[caller] = std::jthread([&, caller] {
      for (int call = 0; call < 50; ++call) {
        const Position position = journal_->Append("r").value();
        const auto done = std::make_shared<std::latch>(1);
        const auto answer = [&, done](const absl::Status& status) {
          answered += status.ok() ? 1 : 0;
          done->count_down();
        };
        caller % 2 == 0 ? answer(journal_->Wait(position)) : journal_->OnSynced(position, answer);
        done->wait();
      }
    });
  }
  std::mt19937_64 random(1);
  for (int cut = 0; cut < 50; ++cut) {
    const std::size_t least = answered;
    const std::string found = Recovered(disk_.AfterPowerCut(random));
    EXPECT_TRUE(found.size() >= least && found == std::string(found.size(), 'r')) << found;
  }
  callers.clear();
  EXPECT_EQ(answered, 600);
}

}  // namespace
}  // namespace once::journal
