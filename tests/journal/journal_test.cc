// The journal by itself: groups, threads, and what it makes of a folder's bytes.

#include "journal/journal.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <new>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/out_of_memory.h"
#include "fixtures.h"
#include "journal/compaction.h"
#include "support/failing_allocations.h"

namespace once::journal {
namespace {

using internal::Mentions;
using once::testing::FailingAllocations;
using Files = SimulatedDisk::Files;
using Operation = SimulatedDisk::Operation;

bool StartsWith(const std::string& text, const std::string& start) {
  return text.starts_with(start);
}

class JournalTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<Journal>> Open(SimulatedDisk& disk) {
    read_.clear();
    return Journal::Open(disk.Mount(), options_, {.on_records = [this](std::string_view records) {
                           read_ += records;
                           return absl::OkStatus();
                         }});
  }

  static void Commit(Journal& journal, const std::string& record) {
    ASSERT_EQ(journal.Wait(journal.Append(record).value()), absl::OkStatus());
  }

  // A group of one block for each letter, and three groups to the first segment.
  Files FilesWith(const std::string& letters) {
    SimulatedDisk disk;
    const std::unique_ptr<Journal> journal = Open(disk).value();
    for (const char letter : letters) Commit(*journal, {letter});
    return disk.files();
  }

  // "ab" in a snapshot of two groups, and "c" in the log.
  Files CompactedFiles() {
    SimulatedDisk disk(FilesWith("wxyz"));
    const std::unique_ptr<Journal> journal = Open(disk).value();
    Compaction compaction(*journal);
    EXPECT_TRUE(compaction.Begin().ok());
    EXPECT_TRUE(compaction.Add(std::string(100'000, 'a')).ok());
    EXPECT_TRUE(compaction.Add("b").ok());
    EXPECT_TRUE(compaction.Finish().ok());
    EXPECT_TRUE(compaction.RemoveOneReplaced().value());
    Commit(*journal, "c");
    return disk.files();
  }

  // What the files open as, or the error. An error must leave them as they were.
  std::string Recovered(const Files& files) {
    SimulatedDisk disk(files);
    const absl::Status status = Open(disk).status();
    if (status.ok()) return read_;
    EXPECT_TRUE(disk.files() == files);
    return status.ToString();
  }

  static std::string DamageAt(const std::string& file, std::size_t offset) {
    return "DATA_LOSS: disk/" + file + " is damaged at offset " + std::to_string(offset) + ":";
  }

  const std::string first_ = SegmentName(1);
  const std::string second_ = SegmentName(2);
  Options options_{.min_segment_bytes = 4 * kBlockBytes,
                   .max_segment_bytes = 8 * kBlockBytes,
                   .keep_room = false,
                   .max_unsynced_bytes = 100};
  const Visitor lenient_{.on_records = [](std::string_view) { return absl::OkStatus(); },
                         .on_damage = [](const Damage&) {}};
  SimulatedDisk disk_;
  std::string read_;
};

TEST_F(JournalTest, GivesBackRecordsOfAnySizeInOrder) {
  std::string all;
  {
    const std::unique_ptr<Journal> journal = Open(disk_).value();
    for (const std::size_t size : {1, 4063, 4064, 4065, 12'256, 12'257, 100'000, 3}) {
      const std::string record(size, static_cast<char>('a' + size % 26));
      ASSERT_TRUE(journal->Append(record).ok());
      all += record;
    }
  }
  EXPECT_TRUE(Recovered(disk_.files()) == all);
}

TEST_F(JournalTest, DropsALastGroupThatIsTornOrZeroed) {
  const Files whole = FilesWith("abc");
  for (const std::size_t at : {0, 8, 32, 33, 4095}) {
    Files files = whole;
    files[first_][3 * kBlockBytes + at] ^= 1;
    EXPECT_EQ(Recovered(files), "ab");
    files[first_].resize(3 * kBlockBytes);
    files[first_].resize(9 * kBlockBytes + at);
    EXPECT_EQ(Recovered(files), "ab");
  }
}

TEST_F(JournalTest, RefusesAClosedLogWhoseEndIsZeroedEvenAfterAnUnfinishedSalvage) {
  {
    const std::unique_ptr<Journal> journal = Open(disk_).value();
    for (const char* record : {"a", "b", "c"}) Commit(*journal, record);
  }
  for (const std::size_t offset : {kBlockBytes, 2 * kBlockBytes, 3 * kBlockBytes}) {
    Files files = disk_.files();
    std::fill(files[first_].begin() + offset, files[first_].end(), '\0');
    EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(first_, offset) + " the log ends before");

    SimulatedDisk disk(files);
    Commit(*Journal::Open(disk.Mount(), options_, lenient_).value(), "d");
    EXPECT_PRED2(StartsWith, Recovered(disk.files()), "DATA_LOSS");
  }
}

TEST_F(JournalTest, RefusesACrashedLogWhoseOlderGroupsAreZeroed) {
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  for (const char* record : {"a", "b"}) Commit(*journal, record);
  journal->Prepare();
  Commit(*journal, "c");
  Files files = disk_.files();
  files[first_].replace(3 * kBlockBytes, kBlockBytes, kBlockBytes, '\0');
  EXPECT_EQ(Recovered(files), "ab");
  files[first_].replace(2 * kBlockBytes, kBlockBytes, kBlockBytes, '\0');
  EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(first_, 2 * kBlockBytes));
}

TEST_F(JournalTest, RefusesAFolderThatHasOnlyTheSnapshotsRoomLeft) {
  EXPECT_PRED2(StartsWith, Recovered({{kNewSnapshotName, ""}}), DamageAt(first_, 0));
}

TEST_F(JournalTest, LeavesAVersion1FolderAsVersion1UntilItWrites) {
  const Files old = internal::ReadFolder(STORED_FOLDERS "/v1-0.1.0");
  SimulatedDisk disk(old);
  Open(disk).value()->Prepare();
  for (const auto& [name, bytes] : disk.files()) {
    EXPECT_EQ(ParseMarkerName(name).value_or(Marker{}).group, 0);
  }
}

TEST_F(JournalTest, RefusesALogThatWasCutShortEvenAfterAnUnfinishedSalvage) {
  {
    const std::unique_ptr<Journal> journal = Open(disk_).value();
    for (const char* record : {"a", "b", "c", "d", "e"}) Commit(*journal, record);
  }
  for (const Files& whole : {FilesWith("abcde"), disk_.files()}) {
    for (std::size_t bytes = kBlockBytes; bytes <= 3 * kBlockBytes; bytes += kBlockBytes / 4) {
      Files files = whole;
      files[second_].resize(bytes);
      EXPECT_PRED2(StartsWith, Recovered(files),
                   DamageAt(second_, bytes) + " the file has been cut short");

      SimulatedDisk disk(files);
      Commit(*Journal::Open(disk.Mount(), options_, lenient_).value(), "f");
      EXPECT_PRED2(StartsWith, Recovered(disk.files()), "DATA_LOSS");
    }
  }
}

TEST_F(JournalTest, RefusesACutBeforeFilesThatWereNeverUsed) {
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  for (const char* record : {"a", "b"}) Commit(*journal, record);
  journal->Prepare();
  Files files = disk_.files();
  ASSERT_TRUE(files.contains(second_));
  files[first_].resize(2 * kBlockBytes);
  EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(first_, 2 * kBlockBytes));
}

TEST_F(JournalTest, OpensAShortFileThatProvablyLostNothing) {
  Files files = FilesWith("a");
  files[first_].resize(2 * kBlockBytes + GroupBuffer::kHeaderBytes - 1);
  EXPECT_PRED2(StartsWith, Recovered(files), "DATA_LOSS");
  files[first_] += '\0';
  EXPECT_EQ(Recovered(files), "a") << "no group starts after the last one";

  SimulatedDisk disk(files);
  Commit(*Open(disk).value(), "b");
  files = disk.files();
  files[first_].resize(2 * kBlockBytes);
  EXPECT_EQ(Recovered(files), "ab") << "the next group follows in a later file";
}

TEST_F(JournalTest, GoesOnAfterATornTail) {
  Files files = FilesWith("abc");
  files[first_][3 * kBlockBytes + 32] ^= 1;
  SimulatedDisk disk(files);
  Commit(*Open(disk).value(), "d");
  EXPECT_EQ(Recovered(disk.files()), "abd");
}

TEST_F(JournalTest, RefusesDamageBeforeGoodDataByFileAndOffset) {
  const Files whole = FilesWith("abcde");
  for (const auto& [file, block] :
       {std::pair(first_, 0), {first_, 1}, {first_, 2}, {first_, 3}, {second_, 0}, {second_, 1}}) {
    const std::size_t offset = block * kBlockBytes;
    for (const std::size_t at : {0, 17, 24, 32, 4095}) {
      Files files = whole;
      files[file][offset + at] ^= 1;
      EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(file, offset));
    }
    Files files = whole;
    files[file].replace(offset, kBlockBytes, kBlockBytes, '\0');
    EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(file, offset));
  }
}

TEST_F(JournalTest, ATornGroupProvesThatTheOneBeforeItWasSynced) {
  Files files = FilesWith("abc");
  files[first_][2 * kBlockBytes + 32] ^= 1;
  files[first_][3 * kBlockBytes + 32] ^= 1;
  EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(first_, 2 * kBlockBytes));
}

TEST_F(JournalTest, AGroupFromAnotherFileIsNotAGroup) {
  Files files = FilesWith("ab");
  files[first_].replace(3 * kBlockBytes, kBlockBytes, FilesWith("xyz")[first_], 3 * kBlockBytes);
  EXPECT_EQ(Recovered(files), "ab");
}

TEST_F(JournalTest, RefusesAFolderThatLacksAFileOrHasOneTwice) {
  for (const std::string& name : {first_, second_}) {
    Files files = FilesWith("abcdefghi");
    files.erase(name);
    EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(name, 0));
  }
  Files files = FilesWith("abcd");
  files[second_] = files[first_];
  EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(second_, 0));

  files = CompactedFiles();
  EXPECT_PRED2(StartsWith, Recovered({*files.find(kSnapshotName)}), DamageAt(second_, 0));
  files.erase(kSnapshotName);
  EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(first_, 0));
}

TEST_F(JournalTest, AFolderThatLostItsLogStaysDamagedUntilItIsCompacted) {
  SimulatedDisk disk(Files{*CompactedFiles().find(kSnapshotName)});
  const std::unique_ptr<Journal> journal = Journal::Open(disk.Mount(), options_, lenient_).value();
  Commit(*journal, "d");
  EXPECT_PRED2(StartsWith, Recovered(disk.files()), DamageAt(second_, 0));
  Compaction compaction(*journal);
  ASSERT_TRUE(compaction.Begin().ok() && compaction.Add("e").ok() && compaction.Finish().ok());
  EXPECT_EQ(Recovered(disk.files()), "e");
}

TEST_F(JournalTest, RefusesALogThatLostItsNewestFilesEvenAfterAnUnfinishedSalvage) {
  const std::string third = SegmentName(3);
  const std::string marker = MarkerName({3});
  const std::pair<std::vector<std::string>, std::string> losses[] = {
      {{third}, third},
      {{second_, third}, second_},
      {{first_, second_, third}, first_},
      {{marker}, marker},
      {{third, marker}, MarkerName({2})}};
  for (const auto& [lost, blamed] : losses) {
    Files files = FilesWith("abcdefghi");
    for (const std::string& name : lost) ASSERT_EQ(files.erase(name), 1);
    EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(blamed, 0));

    SimulatedDisk disk(files);
    Commit(*Journal::Open(disk.Mount(), options_, lenient_).value(), "j");
    EXPECT_PRED2(StartsWith, Recovered(disk.files()), "DATA_LOSS");
  }
}

TEST_F(JournalTest, OpensAfterACrashBeforeTheFirstFileWasMarked) {
  Files files = FilesWith("a");
  files[first_].replace(kBlockBytes, kBlockBytes, kBlockBytes, '\0');
  ASSERT_EQ(files.erase(MarkerName({1})), 1);
  SimulatedDisk disk(files);
  Commit(*Open(disk).value(), "b");
  EXPECT_EQ(Recovered(disk.files()), "b");
}

TEST_F(JournalTest, KeepsOnlyTheHighestMarker) {
  Files files = FilesWith("abcd");
  files[MarkerName({1})] = "";
  SimulatedDisk disk(files);
  ASSERT_TRUE(Open(disk).ok());
  EXPECT_FALSE(disk.files().contains(MarkerName({1})));
  EXPECT_EQ(Recovered(disk.files()), "abcd");
}

TEST_F(JournalTest, ClosesCleanlyAfterASpareCouldNotBeMarked) {
  {
    const std::unique_ptr<Journal> journal = Open(disk_).value();
    Commit(*journal, "a");
    disk_.set_hook([](Operation, const std::string& file) {
      return file == MarkerName({2}) ? absl::ResourceExhaustedError("full") : absl::OkStatus();
    });
    for (int tries = 0; tries < 3; ++tries) journal->Prepare();
    ASSERT_TRUE(disk_.files().contains(second_));
  }
  EXPECT_EQ(Recovered(disk_.files()), "a");
}

TEST_F(JournalTest, ASnapshotHasNoTornTail) {
  const Files whole = CompactedFiles();
  EXPECT_TRUE(Recovered(whole) == std::string(100'000, 'a') + "bc");
  const std::size_t last = whole.at(kSnapshotName).size() - kBlockBytes;
  for (const std::size_t offset : {kBlockBytes, last}) {
    Files files = whole;
    files[kSnapshotName][offset + 32] ^= 1;
    EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(kSnapshotName, offset));
    files[kSnapshotName].resize(offset);
    EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(kSnapshotName, offset));
  }
}

TEST_F(JournalTest, RefusesANewerFormatByName) {
  Files files = FilesWith("a");
  files[first_][8] = 3;
  EXPECT_PRED2(StartsWith, Recovered(files), DamageAt(first_, 0)) << "only the number differs";
  files[first_][16] ^= 1;
  EXPECT_PRED2(StartsWith, Recovered(files),
               "FAILED_PRECONDITION: disk/0000000001.log has format version 3");
}

TEST_F(JournalTest, LeavesOtherFilesAlone) {
  Files files = FilesWith("a");
  files["2.log"] = files["notes.txt"] = "mine";
  SimulatedDisk disk(files);
  ASSERT_TRUE(Open(disk).ok());
  EXPECT_EQ(disk.files().at("2.log"), "mine");
  EXPECT_EQ(disk.files().at("notes.txt"), "mine");
}

TEST_F(JournalTest, IsCongestedUntilTheBacklogIsSynced) {
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  ASSERT_TRUE(journal->Append(std::string(100, 'a')).ok());
  EXPECT_FALSE(journal->congested());
  const Position position = journal->Append("b").value();
  EXPECT_TRUE(journal->congested());
  ASSERT_TRUE(journal->Wait(position).ok());
  EXPECT_FALSE(journal->congested());
}

TEST_F(JournalTest, HoldsUpACallerThatIgnoresCongestion) {
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(journal->Append(std::string(100, 'a')).ok());
  EXPECT_GE(Recovered(disk_.files()).size(), 80 * 100);
}

TEST_F(JournalTest, ACallerThatPausesWhenAskedNeverMeetsTheDiskInAppend) {
  // Threads that never get to run, as if the disk kept them.
  options_.start_thread = [](const char*, std::function<void(std::stop_token)>) {
    return std::jthread();
  };
  bool appending = false;
  options_.max_segment_bytes = 8 * options_.min_segment_bytes;
  // The backlog grows too long; the files run out; each record is larger than the smallest file.
  const std::pair<std::uint64_t, std::size_t> cases[] = {
      {200, 1'000}, {1'000'000, 1'000}, {1'000'000, options_.min_segment_bytes}};
  for (const auto& [max_unsynced_bytes, record_bytes] : cases) {
    const std::string record(record_bytes, 'a');
    options_.max_unsynced_bytes = max_unsynced_bytes;
    SimulatedDisk disk;
    const std::unique_ptr<Journal> journal = Open(disk).value();
    Commit(*journal, record);
    disk.set_hook([&](Operation, const std::string& file) {
      EXPECT_FALSE(appending) << file;
      return absl::OkStatus();
    });
    for (int i = 0; i < 200; ++i) {
      while (const Position position = journal->pause_until()) {
        ASSERT_TRUE(journal->Wait(position).ok());
      }
      appending = true;
      ASSERT_TRUE(journal->Append(record).ok());
      appending = false;
    }

    // A full disk is no reason to pause: nothing would end that.
    disk.set_hook(nullptr);
    disk.set_capacity(disk.used_bytes());
    for (absl::StatusOr<Position> last = journal->appended(); last.ok();
         last = journal->Append("b")) {
      ASSERT_TRUE(journal->Wait(*last).ok());
      ASSERT_EQ(journal->pause_until(), 0);
    }
  }
}

TEST_F(JournalTest, ASlowedLogDoesNotOvertakeAWriteOfTheSnapshot) {
  constexpr int kPausesInTheWrite = 100;
  std::latch writing(1);
  std::latch written(1);
  int pauses = 0;
  options_.pause = [&] {
    if (++pauses == kPausesInTheWrite) written.count_down();
  };
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  Compaction compaction(*journal);
  ASSERT_TRUE(compaction.Begin().ok() && compaction.Add(std::string(100'000, 'a')).ok());
  compaction.LimitLog(0);
  disk_.set_hook([&](Operation operation, const std::string& file) {
    if (operation == Operation::kWrite && file == kNewSnapshotName) {
      writing.count_down();
      written.wait();
    }
    return absl::OkStatus();
  });
  const std::jthread compactor([&] { EXPECT_TRUE(compaction.Add("b").ok()); });
  writing.wait();
  Commit(*journal, "c");
  EXPECT_GE(pauses, kPausesInTheWrite);
  if (pauses < kPausesInTheWrite) written.count_down();
  disk_.set_hook(nullptr);
}

TEST_F(JournalTest, AppendsMadeDuringASyncShareTheNext) {
  std::atomic<int> syncs = 0;
  std::latch syncing(1);
  std::latch appended(8);
  disk_.set_hook([&](Operation operation, const std::string& file) {
    if (operation == Operation::kSync && file == first_ && syncs++ == 0) {
      syncing.count_down();
      appended.wait();
    }
    return absl::OkStatus();
  });
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  std::vector<std::jthread> threads;
  threads.emplace_back([&] { Commit(*journal, "a"); });
  syncing.wait();
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&] {
      const Position position = journal->Append("b").value();
      appended.count_down();
      EXPECT_TRUE(journal->Wait(position).ok());
      EXPECT_EQ(syncs, 2);
    });
  }
}

TEST_F(JournalTest, AFailedSyncFailsEveryWaiterAndEveryLaterCall) {
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  Commit(*journal, "a");
  disk_.set_hook([](Operation operation, const std::string&) {
    return operation == Operation::kSync ? absl::UnknownError("I/O error") : absl::OkStatus();
  });
  const Position position = journal->Append("b").value();
  absl::Status called;
  journal->OnSynced(position, [&](const absl::Status& status) { called = status; });
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread([&] { EXPECT_TRUE(absl::IsUnavailable(journal->Wait(position))); });
    }
  }
  disk_.set_hook(nullptr);
  journal->FinishCallbacks();
  EXPECT_TRUE(Mentions(called, "may or may not"));
  EXPECT_TRUE(Mentions(journal->health(), "I/O error"));
  EXPECT_FALSE(journal->Wait(position).ok());
  EXPECT_FALSE(journal->Append("c").ok());
}

TEST_F(JournalTest, AWriteThatLacksSpaceIsTriedAgain) {
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  Commit(*journal, "a");
  disk_.set_hook([](Operation operation, const std::string&) {
    return operation == Operation::kWrite ? absl::ResourceExhaustedError("full") : absl::OkStatus();
  });
  const Position position = journal->Append("b").value();
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread([&] { EXPECT_TRUE(Mentions(journal->Wait(position), "may not")); });
    }
  }
  journal->Prepare();
  EXPECT_TRUE(absl::IsResourceExhausted(journal->Append("c", Room::kKept).status()));
  EXPECT_TRUE(Mentions(journal->health(), "full"));
  EXPECT_EQ(journal->Wait(position - 1), absl::OkStatus());
  EXPECT_EQ(journal->pause_until(), 0);

  disk_.set_hook(nullptr);
  journal->Prepare();
  EXPECT_EQ(journal->health(), absl::OkStatus());
  Commit(*journal, "d");
  EXPECT_EQ(Recovered(disk_.files()), "abd");
}

TEST_F(JournalTest, AnAppendThatRunsOutOfMemoryAddsNothing) {
  options_.keep_room = true;
  // In the open group, in a new group, and in a segment that has yet to be made.
  for (const std::size_t size : {1, 5'000, 50'000}) {
    for (const bool group_is_open : {false, true}) {
      bool failed = true;
      for (int allowed = 0; failed; ++allowed) {
        SimulatedDisk disk;
        std::unique_ptr<Journal> journal = Open(disk).value();
        const Position first = journal->Append("a").value();
        ASSERT_TRUE(group_is_open || journal->Wait(first).ok());
        const std::string record(size, 'b');
        try {
          const FailingAllocations failing(allowed);
          failed = !journal->Append(record).ok();
        } catch (const std::bad_alloc&) {
          ASSERT_EQ(journal->appended(), first);
        }
        if (allowed % 2 == 0) Commit(*journal, "c");
        journal.reset();
        ASSERT_TRUE(Recovered(disk.files()) ==
                    "a" + (failed ? "" : record) + (allowed % 2 == 0 ? "c" : ""));
      }
    }
  }
}

TEST_F(JournalTest, WaitsCallsBackAndClosesWithNoMemory) {
  for (int allowed = 0; allowed < 20; ++allowed) {
    SimulatedDisk disk;
    std::unique_ptr<Journal> journal = Open(disk).value();
    int answered = 0;
    for (const char* record : {"a", "b", "c"}) {
      journal->OnSynced(journal->Append(std::string(8'000, *record)).value(),
                        [&](const absl::Status& status) {
                          answered += status.ok() ? 1 : 0;
                          throw std::bad_alloc();
                        });
    }
    journal->Prepare();
    {
      const FailingAllocations failing(allowed);
      journal.reset();
    }
    EXPECT_EQ(answered, 3);
    EXPECT_EQ(Recovered(disk.files()).size(), 3 * 8'000);
  }
}

TEST_F(JournalTest, CallsBackAndClosesWithNeitherMemoryNorSpace) {
  std::unique_ptr<Journal> journal = Open(disk_).value();
  int answered = 0;
  const auto count = [&](const absl::Status& /*status*/) { ++answered; };
  Commit(*journal, "a");
  journal->OnSynced(journal->synced(), count);
  journal->OnSynced(journal->Append("b").value(), count);
  disk_.set_hook(
      [](Operation, const std::string&) { return absl::ResourceExhaustedError("full"); });
  {
    const FailingAllocations failing(0);
    journal.reset();
  }
  EXPECT_EQ(answered, 2);
}

TEST(Worker, TakesAStepAgainAfterItRanOutOfMemory) {
  std::latch retried(1);
  int steps = 0;
  const Worker worker(internal::StartThread, "test", [&] {
    if (++steps == 1) throw std::bad_alloc();
    if (steps == 2) retried.count_down();
    return Worker::kUntilWoken;
  });
  retried.wait();
  EXPECT_EQ(steps, 2);
}

TEST_F(JournalTest, GivesBackTheBufferOfABurst) {
  options_.max_unsynced_bytes = 4 << 20;
  options_.min_segment_bytes = options_.max_segment_bytes = 4 << 20;
  const std::unique_ptr<Journal> journal = Open(disk_).value();
  const std::string large(1 << 20, 'a');
  const auto needs_memory = [&] {
    const FailingAllocations failing(0);
    return !UnlessOutOfMemory([&] { return journal->Append(large); }).ok();
  };
  Commit(*journal, large);
  ASSERT_FALSE(needs_memory());
  ASSERT_TRUE(journal->Wait(journal->appended()).ok());
  Commit(*journal, "b");
  EXPECT_TRUE(needs_memory());
}

}  // namespace
}  // namespace once::journal
