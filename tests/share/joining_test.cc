// Who may share a folder, and how they reach its holder.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <future>
#include <iterator>
#include <optional>
#include <vector>

#include "api/protocol.h"
#include "fixture.h"
#include "journal/format.h"
#include "share/guest.h"
#include "share/venue.h"
#include "support/failing_allocations.h"

namespace once::share {
namespace {

using enum absl::StatusCode;
using journal::Topic;
using Joining = ShareTest;

TEST_F(Joining, TheFirstHoldsTheStoreAndAllSeeOneState) {
  const Store first = Share(folder).value();
  const Store second = Share(folder).value();
  EXPECT_TRUE(Holds(first));
  EXPECT_FALSE(Holds(second));
  const Token token = Issue(second);
  EXPECT_EQ(second.stats().tokens, 1U);
  EXPECT_TRUE(first.tokens().Consume(token, "ann").won());
  EXPECT_TRUE(second.tokens().Consume(token, "ann").refused());
}

TEST_F(Joining, OfManyThatCreateAFolderAtOnceOneHoldsIt) {
  std::vector<std::future<Store>> entering;
  for (int i = 0; i < 6; ++i) {
    entering.push_back(std::async(std::launch::async, [this] { return Enter(); }));
  }
  std::vector<Store> stores;
  for (auto& store : entering) stores.push_back(store.get());
  EXPECT_EQ(std::ranges::count_if(stores, Holds), 1);
}

TEST_F(Joining, AFolderMayBeOpenedAndSharedInTurn) {
  const Token opened = Issue(Store::Open(folder).value());
  const Token shared = Issue(Enter());
  EXPECT_FALSE(std::filesystem::exists(folder / "socket"));
  EXPECT_TRUE(Store::Open(folder)->tokens().Consume(shared, "ann").won());
  EXPECT_TRUE(Enter().tokens().Consume(opened, "ann").won());
}

TEST_F(Joining, OpenIsRefusedAndNamesShare) {
  for (const bool shared : {false, true}) {
    const Store first = shared ? Enter() : Store::Open(folder).value();
    EXPECT_TRUE(Says(Store::Open(folder).status(), kFailedPrecondition, "once::Share"));
  }
}

TEST_F(Joining, OpenCannotSlipInBetweenTwoHolders) {
  Child guest([this](Child& self) { return self.Await() && Sharing()(self); });
  std::optional<Store> holder = Enter();
  guest.Pass();
  ASSERT_TRUE(guest.Await());
  guest.Stop();
  holder.reset();
  EXPECT_TRUE(Says(Store::Open(folder).status(), kFailedPrecondition, "once::Share"));
  guest.Kill();
  EXPECT_TRUE(Store::Open(folder).ok());
}

TEST_F(Joining, AnExclusiveHolderIsRefused) {
  const Store exclusive = Store::Open(folder).value();
  EXPECT_TRUE(Says(Share(folder).status(), kFailedPrecondition, "exclusive holder"));
  EXPECT_TRUE(exclusive.tokens().Issue("ann", 1h).ok());
}

TEST_F(Joining, AHolderOfTheFirstReleaseIsRefused) {
  std::filesystem::create_directory(folder);
  const Descriptor lock(open((folder / "lock").c_str(), O_RDWR | O_CREAT, 0600));
  ASSERT_EQ(flock(lock.get(), LOCK_EX), 0);
  EXPECT_TRUE(Says(Share(folder).status(), kFailedPrecondition, "exclusive holder"));
}

TEST_F(Joining, ConflictingOptionsAreRefusedUntilAllHaveClosed) {
  const Options options = {.max_memory_bytes = 64 << 20, .unknown_request_lifetime = 1s};
  std::optional<Store> first = Enter(options);
  std::optional<Store> second =
      Enter({.max_memory_bytes = 64 << 20, .shards = 4, .unknown_request_lifetime = 1s});
  first.reset();
  EXPECT_TRUE(Says(Share(folder, {.unknown_request_lifetime = 1s}).status(), kFailedPrecondition,
                   "max_memory_bytes is unset here, but 67108864 bytes"));
  EXPECT_TRUE(
      Says(Share(folder, {.max_memory_bytes = 64 << 20, .unknown_request_lifetime = 2s}).status(),
           kFailedPrecondition, "unknown_request_lifetime is 2000 ms here, but 1000 ms"));
  EXPECT_TRUE(Share(folder, options).ok());
  second.reset();
  EXPECT_TRUE(Share(folder).ok());
}

TEST_F(Joining, AnotherVersionOrUserIsRefused) {
  struct Difference {
    Topic topic;
    std::uint64_t number;
    const char* words;
  };
  std::filesystem::create_directory(folder);
  for (const auto& [topic, number, words] :
       {Difference{Topic::kProtocol, internal::kProtocolVersion + 1, "protocol's version"},
        Difference{Topic::kFormat, journal::kFormatVersion - 1, "format's version"},
        Difference{Topic::kUser, geteuid() + 1, "user id"}}) {
    const std::unique_ptr<Venue> other = Venue::Open(folder).value();
    other->board().Post(topic, number);
    EXPECT_TRUE(Says(Share(folder).status(), kFailedPrecondition, words));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST_F(Joining, BadArgumentsAreRefused) {
  EXPECT_EQ(Share("").status().code(), kInvalidArgument);
  EXPECT_EQ(Share(folder / "deeper").status().code(), kNotFound);
  EXPECT_EQ(Share(folder, {.must_exist = true}).status().code(), kNotFound);
  EXPECT_EQ(Share(folder, {.unknown_request_lifetime = 0s}).status().code(), kInvalidArgument);
}

TEST_F(Joining, AFileThatIsInTheSocketsPlaceIsKept) {
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "socket") << "mine";
  EXPECT_FALSE(Share(folder).ok());
  EXPECT_EQ(std::filesystem::file_size(folder / "socket"), 4U);
}

TEST_F(Joining, APathMayBeLongerThanASocketsAddress) {
  const std::filesystem::path parent = root / std::string(200, 'a');
  std::filesystem::create_directory(parent);
  folder = parent / std::string(200, 'b');
  std::optional<Store> holder = Enter();
  const Store guest = Enter();
  const Token token = Issue(guest);
  holder.reset();
  EXPECT_TRUE(guest.tokens().Consume(token, "ann").won());
}

TEST_F(Joining, OnlyTheOwnerMayUseTheSocketWhateverTheUmask) {
  using std::filesystem::perms;
  const mode_t before = umask(0);
  std::filesystem::create_directory(folder);
  const Store holder = Enter();
  umask(before);
  const std::filesystem::file_status socket = std::filesystem::status(folder / "socket");
  EXPECT_EQ(socket.type(), std::filesystem::file_type::socket);
  EXPECT_EQ(socket.permissions(), perms::owner_read | perms::owner_write);
}

TEST_F(Joining, AToolSendsItsOwnCommandsAndNeedsNoOptions) {
  std::optional<Store> holder = Enter({.max_memory_bytes = 64 << 20});
  ASSERT_TRUE(holder->keys().Claim("a", "1", 1h).won());
  const Descriptor socket(DialHolder(folder).value());
  constexpr std::string_view kCommands = "GET a\r\nEVAL x 0\r\nQUIT\r\n";
  ASSERT_EQ(write(socket.get(), kCommands.data(), kCommands.size()), std::ssize(kCommands));
  std::array<char, 256> replies{};
  recv(socket.get(), replies.data(), replies.size() - 1, MSG_WAITALL);
  EXPECT_TRUE(std::string_view(replies.data()).starts_with("$1\r\n1\r\n-ERR unknown command"));
  holder.reset();
  EXPECT_EQ(DialHolder(folder).status().code(), kNotFound);
}

TEST_F(Joining, IdleConnectionsMakeRoomWhenTheHolderIsShortOfDescriptors) {
  Child holder([this](Child& self) {
    const rlimit files = {96, 96};
    return setrlimit(RLIMIT_NOFILE, &files) == 0 && Sharing()(self);
  });
  ASSERT_TRUE(holder.Await());
  std::vector<Store> guests;  // Each has two connections.
  std::generate_n(std::back_inserter(guests), 50, [this] { return Enter(); });
  const std::vector<Token> tokens = guests[0].tokens().IssueMany("ann", 1h, guests.size()).value();
  for (std::size_t i = 0; i < guests.size(); ++i) {
    EXPECT_TRUE(guests[i].tokens().Consume(tokens[i], "ann").won());
  }
}

TEST_F(Joining, AGuestGetsTheSameErrorCodeAsTheHolder) {
  folder = root / "no word of this path must count";
  Child process([this](Child&) {
    const Store holder = Enter();
    const Store guest = Enter();
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit small = {1 << 20, 1 << 20};
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string large(32 << 20, 'v');
    return absl::IsResourceExhausted(holder.keys().Put("key", large)) &&
           absl::IsResourceExhausted(guest.keys().Put("key", large)) &&
           absl::IsInvalidArgument(holder.requests().ListUnknown("?").status()) &&
           absl::IsInvalidArgument(guest.requests().ListUnknown("?").status());
  });
  EXPECT_TRUE(process.Succeeded());
}

TEST_F(Joining, AProgramThatSharesHasNoLua) {
  const Store store = Enter();
  std::ifstream file("/proc/self/maps");
  const std::string maps(std::istreambuf_iterator<char>(file), {});
  EXPECT_NE(maps.find("libc"), std::string::npos);
  EXPECT_EQ(maps.find("liblua"), std::string::npos);
}

TEST_F(Joining, AGuestThatRunsOutOfMemoryLeavesNoTrace) {
  std::optional<Store> holder = Enter();
  for (int allowed = 0;; ++allowed) {
    const once::testing::FailingAllocations failing(allowed);
    static_cast<void>(Share(folder));
    if (!failing.failed()) break;
  }
  holder.reset();
  EXPECT_TRUE(Store::Open(folder).ok());
}

}  // namespace
}  // namespace once::share
