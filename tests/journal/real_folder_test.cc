// Durable stores on the real file system, through the public API.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "engine/transaction.h"
#include "fixtures.h"
#include "once/recovery.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

class RealFolder : public testing::Test {
 protected:
  [[nodiscard]] Store Open() const { return Store::Open(folder_.path()).value(); }
  [[nodiscard]] Store OpenWithoutThreads(const fs::path& below = "") const {
    auto folder = journal::OpenFolder(folder_.path() / below, journal::Access::kCreate).value();
    return MakeLocalStore(OpenEngine(std::move(folder), {}, {.journal = {}}).value());
  }

  // Flips a bit of the first copy of `text` in the folder, and says where its block is.
  [[nodiscard]] std::string Damage(const std::string& text) const {
    for (auto [name, bytes] : folder_.Read()) {
      const std::size_t at = bytes.find(text);
      if (at == std::string::npos) continue;
      bytes[at] ^= 1;
      folder_.Write({{name, bytes}});
      return name + " is damaged at offset " + std::to_string(at - at % journal::kBlockBytes);
    }
    return "nothing was damaged";
  }

  ScratchFolder folder_;
};

TEST_F(RealFolder, ASpentTokenStaysSpentAndAClaimStaysClaimed) {
  const std::string owner = "an owner that is kept as a hash";
  const std::vector<Token> tokens = Open().tokens().IssueMany(owner, 1h, 2).value();
  EXPECT_TRUE(Open().tokens().Consume(tokens[0], owner).won());
  EXPECT_TRUE(Open().keys().Claim("order", 1h).won());
  const Store store = Open();
  EXPECT_TRUE(store.tokens().Consume(tokens[0], owner).refused());
  EXPECT_TRUE(store.tokens().Consume(tokens[1], owner).won());
  EXPECT_TRUE(store.keys().Claim("order", 1h).refused());
  EXPECT_TRUE(store.stats().durable);
}

TEST_F(RealFolder, IsNotCreatedWhereItsParentIsMissing) {
  for (const char* path : {"mnt/vol/tokens", "mnt/tokens", "mnt/tokens/"}) {
    const absl::Status status = Store::Open(folder_.path() / path).status();
    EXPECT_TRUE(absl::IsNotFound(status) && Mentions(status, "mount or create")) << status;
  }
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(RealFolder, IsNotCreatedIfItMustExist) {
  for (const fs::path& path : {folder_.path(), folder_.path() / "tokens"}) {
    EXPECT_TRUE(absl::IsNotFound(Store::Open(path, {.must_exist = true}).status()));
  }
  EXPECT_TRUE(fs::is_empty(folder_.path()));
  EXPECT_FALSE(Open().stats().recovered);
  EXPECT_TRUE(Store::Open(folder_.path(), {.must_exist = true}).value().stats().recovered);
}

TEST_F(RealFolder, IsNotCreatedBesideAServersStore) {
  ASSERT_TRUE(Store::Open(folder_.path() / "once-data").ok());
  EXPECT_TRUE(Mentions(Store::Open(folder_.path()).status(), "the dir of a once-server"));
  EXPECT_TRUE(folder_.Read().empty());
}

TEST_F(RealFolder, IsCreatedPrivate) {
  fs::create_directory(folder_.path() / "a");
  const Store store = Store::Open(folder_.path() / "a/b/").value();
  ASSERT_TRUE(Store::Open(folder_.path() / "a/c")->keys().Put("k", "v").ok());
  const auto others = [](const fs::path& path) {
    return fs::status(path).permissions() & ~fs::perms::owner_all;
  };
  EXPECT_EQ(others(folder_.path() / "a/b"), fs::perms::none);
  for (const auto& entry : fs::directory_iterator(folder_.path() / "a/c")) {
    EXPECT_EQ(others(entry), fs::perms::none) << entry;
  }
}

TEST_F(RealFolder, NamesAPathThatCannotBeAFolder) {
  folder_.Write({{"file", "text"}});
  EXPECT_TRUE(Mentions(Store::Open(folder_.path() / "file").status(), "file: Not a directory"));
  EXPECT_TRUE(absl::IsInvalidArgument(Store::Open("").status()));
}

TEST_F(RealFolder, RefusesASecondStoreAndTheToolsWhileOpen) {
  const Store store = Open();
  EXPECT_TRUE(Mentions(Store::Open(folder_.path()).status(), "is in use"));
  EXPECT_TRUE(Mentions(CheckStore(folder_.path()).status(), "is in use"));
  EXPECT_TRUE(Mentions(SalvageStore(folder_.path()).status(), "is in use"));
  EXPECT_TRUE(store.keys().Claim("k", 1h).won());
}

TEST_F(RealFolder, RefusesASecondStoreAfterTheLockFileIsRemoved) {
  const Store store = OpenWithoutThreads();
  ASSERT_TRUE(fs::remove(folder_.path() / "lock"));
  EXPECT_TRUE(Mentions(Store::Open(folder_.path()).status(), "is in use"));
  EXPECT_TRUE(Mentions(SalvageStore(folder_.path()).status(), "is in use"));
  LogOf(store).journal().Prepare();
  EXPECT_TRUE(store.keys().Claim("k", 1h).won());
}

TEST_F(RealFolder, ShutsOutTheFirstReleaseAndIsShutOutByIt) {
  const int lock = open((folder_.path() / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  const auto lock_as_the_first_release = [&] { return flock(lock, LOCK_EX | LOCK_NB) == 0; };
  {
    const Store store = Open();
    EXPECT_FALSE(lock_as_the_first_release());
  }
  ASSERT_TRUE(lock_as_the_first_release());
  EXPECT_TRUE(Mentions(Store::Open(folder_.path()).status(), "is in use"));
  close(lock);
}

TEST_F(RealFolder, StopsWhenItsFolderOrAFileIsTakenAway) {
  const auto replace = [](const fs::path& path) {
    fs::rename(path, path.string() + ".old");
    fs::copy(path.string() + ".old", path);
  };
  const auto remove_marker = [](const fs::path& path) {
    for (const auto& [name, bytes] : ReadFolder(path)) {
      if (journal::ParseMarkerName(name)) fs::remove(path / name);
    }
  };
  const std::string older = journal::SegmentName(1);
  const std::string current = journal::SegmentName(2);
  const std::function<void(const fs::path&)> harms[] = {
      [](const fs::path& path) { fs::remove_all(path); },
      [](const fs::path& path) { fs::rename(path, path.string() + ".old"); },
      replace,
      remove_marker,
      [](const fs::path& path) { fs::remove(path / journal::kSnapshotName); },
      [&](const fs::path& path) { fs::remove(path / older); },
      [&](const fs::path& path) { fs::remove(path / current); },
      [&](const fs::path& path) { fs::resize_file(path / current, 0); },
      [&](const fs::path& path) { replace(path / current); }};
  for (int count = 0; const auto& harm : harms) {
    const std::string name = std::to_string(++count);
    SCOPED_TRACE(name);
    ASSERT_TRUE(Compact(OpenWithoutThreads(name)).ok());
    const Store store = OpenWithoutThreads(name);
    LogOf(store).journal().Prepare();
    ASSERT_TRUE(store.keys().Claim("before", 1h).won());
    harm(folder_.path() / name);
    LogOf(store).journal().Prepare();
    EXPECT_TRUE(store.keys().Claim("after", 1h).error());
    EXPECT_TRUE(Mentions(store.stats().write_status, folder_.path() / name));
  }
}

TEST_F(RealFolder, NoticesByItselfThatItsFolderHasMoved) {
  const Store store = Store::Open(folder_.path() / "a").value();
  fs::rename(folder_.path() / "a", folder_.path() / "b");
  while (store.stats().write_status.ok()) std::this_thread::sleep_for(1ms);
  EXPECT_TRUE(store.keys().Claim("k", 1h).error());
}

TEST_F(RealFolder, WritesWhatDirectIoDeclines) {
  const auto folder = journal::OpenFolder(folder_.path(), journal::Access::kWrite).value();
  // An odd offset is to this disk what 4 KiB is to one with larger blocks.
  EXPECT_EQ(folder->Create("file").value()->Write(1, "text"), absl::OkStatus());
  EXPECT_EQ(folder_.Read().at("file").substr(1), "text");
}

bool HoldsAFileIn(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    if (fs::read_symlink(entry).string().starts_with(fs::canonical(folder).string())) return true;
  }
  return false;
}

TEST_F(RealFolder, AForkedChildNeitherKeepsNorDisturbsIt) {
  // With no threads, since a sanitizer's allocator may be left locked by a fork among them.
  std::optional<Store> store = OpenWithoutThreads();
  ASSERT_TRUE(HoldsAFileIn(folder_.path()));
  const SimulatedDisk::Files before = folder_.Read();
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = store->keys().Claim("k", 1h).error() && !HoldsAFileIn(folder_.path());
    store.reset();
    _exit(refused && Mentions(CheckStore(folder_.path()).status(), "is in use") ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(folder_.Read() == before);
  EXPECT_TRUE(store->keys().Claim("k", 1h).won());
}

TEST_F(RealFolder, CheckFindsWhatOpenWouldAndChangesNothing) {
  EXPECT_TRUE(absl::IsNotFound(CheckStore(folder_.path()).status()));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
  ASSERT_TRUE(Open().keys().Put("the last write", "v").ok());
  EXPECT_EQ(CheckStore(folder_.path())->torn_bytes, 0);

  SimulatedDisk::Files files = folder_.Read();
  files.begin()->second += "torn";
  folder_.Write(files);
  EXPECT_EQ(CheckStore(folder_.path())->torn_bytes, 4);
  EXPECT_TRUE(folder_.Read() == files);

  const std::string place = Damage("the last write");
  files = folder_.Read();
  EXPECT_TRUE(Mentions(CheckStore(folder_.path()).status(), place));
  EXPECT_TRUE(Mentions(Store::Open(folder_.path()).status(), place));
  EXPECT_TRUE(folder_.Read() == files);
}

TEST_F(RealFolder, SalvageDropsWhatMayHaveBeenSpentAndListsTheClaims) {
  std::array<Token, 2> tokens;
  {
    const Store store = Open();
    tokens[0] = store.tokens().Issue("owner", 1h).value();
    for (const char* key : {"old\nclaim", "rewritten"}) {
      ASSERT_TRUE(store.keys().Put(key, "1").ok());
    }
    ASSERT_TRUE(store.keys().Put("last damaged", "1").ok());
    tokens[1] = store.tokens().Issue("owner", 1h).value();
    ASSERT_TRUE(store.keys().Put("rewritten", "2").ok());
  }
  EXPECT_TRUE(SalvageStore(folder_.path())->damage.empty());
  const std::string place = Damage("last damaged");
  const SimulatedDisk::Files damaged = folder_.Read();

  const SalvageReport report = SalvageStore(folder_.path()).value();
  EXPECT_NE(report.ToString().find(place), std::string::npos);
  EXPECT_EQ(report.entries_kept, 2);
  EXPECT_EQ(report.entries_dropped, 2);
  ASSERT_EQ(report.warnings.size(), 1);
  const SimulatedDisk::Files evidence = ReadFolder(report.evidence);
  for (const auto& [name, bytes] : damaged) {
    EXPECT_TRUE(name.ends_with(".tmp") || evidence.at(name) == bytes) << name;
  }
  EXPECT_NE(evidence.at("dropped.txt").find("\ndb0 \"old\\nclaim\"\n"), std::string::npos);

  const Store store = Open();
  EXPECT_TRUE(store.tokens().Consume(tokens[0], "owner").refused());
  EXPECT_TRUE(store.tokens().Consume(tokens[1], "owner").won());
  EXPECT_EQ(store.keys().Get("rewritten").value(), "2");
}

TEST_F(RealFolder, SalvageListsACollectionThatHasOnlyItsLaterMembers) {
  {
    const Store store = Open();
    Engine& engine = EngineOf(store);
    const Key key = engine.MakeKey(Database(0), "seen");
    for (const char* member : {"early", "damaged member", "late"}) {
      Transaction transaction(engine);
      transaction.Lock(key);
      transaction.AddToSet(key, member);
      Position position = 0;
      ASSERT_TRUE(transaction.Commit(position).ok());
      ASSERT_TRUE(LogOf(store).Wait(position).ok());
    }
  }
  const std::string place = Damage("damaged member");

  const SalvageReport report = SalvageStore(folder_.path()).value();
  EXPECT_NE(report.ToString().find(place), std::string::npos);
  EXPECT_EQ(report.entries_dropped, 1);
  EXPECT_NE(ReadFolder(report.evidence).at("dropped.txt").find("\ndb0 \"seen\"\n"),
            std::string::npos);
  const Content kept{.value = "", .fields = {{"late", ""}}, .type = Type::kSet};
  EXPECT_EQ(ContentsOf(Open()).at({Database(0), "seen"}), kept);
}

TEST_F(RealFolder, SalvageKeepsRequestsUnlessTheyMayRunAgain) {
  const Request done{.scope = "user", .key = "done", .fingerprint = "f"};
  const std::string token = Open().tokens().Issue("user", 1h)->ToString();
  const Request released{.scope = "user", .key = token, .fingerprint = "f", .issued = true};
  {
    const Store store = Open();
    ASSERT_TRUE(store.requests().Begin(done).guard->Complete("paid").won());
    ASSERT_TRUE(store.requests().Begin(released).guard->Release().won());
    ASSERT_TRUE(store.keys().Put("unreadable", "1").ok());
  }
  static_cast<void>(Damage("unreadable"));
  ASSERT_TRUE(SalvageStore(folder_.path()).ok());
  EXPECT_EQ(Open().requests().Begin(done).answer.response, "paid");
  EXPECT_EQ(Open().requests().Begin(released).answer.kind, Answer::Kind::kInvalid);
}

TEST_F(RealFolder, SalvageNeverRepeatsAFencingNumberThatWasLost) {
  std::uint64_t lost = 0;
  SimulatedDisk::Files crashed;
  {
    const FakeTime time;
    SimulatedDisk disk;
    const Store store = OpenOn(disk, Miniature(time)).value();
    // Far ahead of the clock, which would otherwise raise the numbers by itself.
    EngineOf(store).RaiseFences(std::uint64_t{1} << 52);
    ASSERT_TRUE(LogOf(store).WriteAnchor().ok());
    const Lease lease = store.locks().Acquire("unreadable", 1h).value();
    lost = lease.fence();
    ASSERT_TRUE(store.keys().Put("later", "1").ok());
    crashed = disk.files();
  }
  folder_.Write(crashed);
  static_cast<void>(Damage("unreadable"));
  ASSERT_EQ(SalvageStore(folder_.path())->damage.size(), 1);
  EXPECT_GT(Open().locks().Acquire("unreadable", 1h).value().fence(), lost);
}

TEST_F(RealFolder, SalvageTakesNothingFromAnOlderFileUnderANewerName) {
  const Token token = Open().tokens().Issue("owner", 1h).value();
  ASSERT_TRUE(Open().tokens().Consume(token, "owner").won());
  const SimulatedDisk::Files files = folder_.Read();
  folder_.Write({{journal::SegmentName(2), files.at(journal::SegmentName(1))}});
  ASSERT_FALSE(SalvageStore(folder_.path())->damage.empty());
  EXPECT_TRUE(Open().tokens().Consume(token, "owner").refused());
}

TEST_F(RealFolder, LostNewestFilesAreNamedAndSalvageRevivesNoToken) {
  const Token token = Open().tokens().Issue("owner", 1h).value();
  ASSERT_TRUE(Open().tokens().Consume(token, "owner").won());
  SimulatedDisk::Files files = folder_.Read();
  for (const std::string& name : {journal::SegmentName(2), journal::SegmentName(1)}) {
    ASSERT_EQ(files.erase(name), 1);
    const ScratchFolder copy;
    copy.Write(files);
    EXPECT_TRUE(Mentions(Store::Open(copy.path()).status(), name));
    EXPECT_TRUE(Mentions(CheckStore(copy.path()).status(), name));
    EXPECT_EQ(SalvageStore(copy.path()).value().damage.size(), 1);
    EXPECT_EQ(CheckStore(copy.path()).status(), absl::OkStatus());
    EXPECT_TRUE(Store::Open(copy.path()).value().tokens().Consume(token, "owner").refused());
  }
}

TEST_F(RealFolder, ALogThatWasCutShortIsNamedAndSalvageRevivesNoToken) {
  const Token token = Open().tokens().Issue("owner", 1h).value();
  ASSERT_TRUE(Open().tokens().Consume(token, "owner").won());
  fs::resize_file(folder_.path() / journal::SegmentName(2), 2 * journal::kBlockBytes);
  EXPECT_TRUE(Mentions(Store::Open(folder_.path()).status(), "cut short"));
  EXPECT_TRUE(Mentions(CheckStore(folder_.path()).status(), "cut short"));
  EXPECT_EQ(SalvageStore(folder_.path()).value().damage.size(), 1);
  EXPECT_TRUE(Open().tokens().Consume(token, "owner").refused());
}

TEST_F(RealFolder, AClosedLogWhoseSecondHalfIsZerosIsNamedAndSalvageRevivesNoToken) {
  std::vector<Token> tokens;
  {
    const Store store = Open();
    tokens = store.tokens().IssueMany("owner", 1h, 10).value();
    for (const Token& token : tokens) ASSERT_TRUE(store.tokens().Consume(token, "owner").won());
  }
  const std::string name = journal::SegmentName(1);
  std::string bytes = folder_.Read().at(name);
  std::fill(bytes.begin() + std::ssize(bytes) / 2, bytes.end(), '\0');
  folder_.Write({{name, bytes}});
  EXPECT_TRUE(Mentions(Store::Open(folder_.path()).status(), name + " is damaged"));
  EXPECT_TRUE(absl::IsDataLoss(CheckStore(folder_.path()).status()));
  EXPECT_EQ(SalvageStore(folder_.path()).value().damage.size(), 1);
  const Store store = Open();
  for (const Token& token : tokens) EXPECT_TRUE(store.tokens().Consume(token, "owner").refused());
}

TEST_F(RealFolder, SalvageNeverRevivesATokenWhicheverBlockIsLost) {
  std::vector<Token> tokens;
  for (int run = 0; run < 2; ++run) {
    const Store store = OpenWithoutThreads();
    tokens.push_back(store.tokens().Issue("owner", 1h).value());
    ASSERT_TRUE(run > 0 || Compact(store).ok());
    ASSERT_TRUE(store.tokens().Consume(tokens.back(), "owner").won());
  }
  SimulatedDisk::Files whole = folder_.Read();
  whole.erase(journal::kNewSnapshotName);
  for (const auto& [name, bytes] : whole) {
    for (std::size_t offset = 0; offset < bytes.size(); offset += journal::kBlockBytes) {
      SimulatedDisk::Files files = whole;
      files[name].replace(offset, journal::kBlockBytes, journal::kBlockBytes, 'x');
      const ScratchFolder copy;
      copy.Write(files);
      ASSERT_EQ(SalvageStore(copy.path()).status(), absl::OkStatus());
      const Store store = Store::Open(copy.path()).value();
      for (const Token& token : tokens) {
        EXPECT_TRUE(store.tokens().Consume(token, "owner").refused()) << name << " " << offset;
      }
    }
  }
}

}  // namespace
}  // namespace once::internal
