#include "fixtures.h"

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "engine/transaction.h"

namespace once::internal {
namespace {

Contents ContentsAt(const Store& store, Millis time) {
  Contents contents;
  const auto add = [&](Space space, std::string_view key, const Entry& entry) {
    contents[{space, std::string(key)}] = ContentOf(entry);
  };
  Transaction transaction(EngineOf(store));
  transaction.LockAll();
  transaction.FreezeAt(time);
  std::uint64_t cursor = 0;
  do {
    cursor = transaction.Scan(cursor, SIZE_MAX, add);
  } while (cursor != 0);
  return contents;
}

}  // namespace

Content ContentOf(const Entry& entry) {
  Content content{
      .value = std::string(entry.value()), .deadline = entry.deadline(), .type = entry.type()};
  entry.collection().VisitAll([&content](const Member& member) {
    return content.fields.emplace(member.name, member.value).second;
  });
  return content;
}

Contents ContentsOf(const Store& store) {
  // A scan at the present time would tell the store which of its entries have expired.
  Contents contents = ContentsAt(store, 0);
  const Millis now = EngineOf(store).clock().Now();
  std::erase_if(contents, [now](const auto& item) { return item.second.deadline < now; });
  return contents;
}

Durability Miniature(const FakeTime& time) {
  constexpr std::uint64_t kBlock = journal::kBlockBytes;
  return {.journal = {.min_segment_bytes = 4 * kBlock,
                      .max_segment_bytes = 8 * kBlock,
                      .max_unsynced_bytes = 2 * kBlock,
                      .pause = [] {}},
          .slack_bytes = 16 * kBlock,
          .page_slots = 16,
          .time = &time,
          .boot_id = {1, 1}};
}

absl::StatusOr<Store> OpenOn(SimulatedDisk& disk, const Durability& durability) {
  auto engine = OpenEngine(disk.Mount(), {.max_memory_bytes = 1 << 30, .shards = 4}, durability);
  if (!engine.ok()) return engine.status();
  return MakeLocalStore(*std::move(engine));
}

absl::Status Settle(const Store& store) {
  while (true) {
    const absl::StatusOr<Compactor::Rest> rest = LogOf(store).compactor().Step();
    if (!rest.ok() || *rest == Compactor::kWhileIdle) return rest.status();
  }
}

absl::Status Compact(const Store& store) {
  LogOf(store).compactor().Request();
  return Settle(store);
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "once-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(path_); }

SimulatedDisk::Files ScratchFolder::Read() const { return ReadFolder(path_); }

void ScratchFolder::Write(const SimulatedDisk::Files& files) const {
  for (const auto& [name, bytes] : files) std::ofstream(path_ / name, std::ios::binary) << bytes;
}

SimulatedDisk::Files ReadFolder(const std::filesystem::path& path) {
  SimulatedDisk::Files files;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    if (!entry.is_regular_file() || entry.path().filename() == "lock") continue;
    std::ostringstream bytes;
    bytes << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    files[entry.path().filename()] = bytes.str();
  }
  return files;
}

}  // namespace once::internal
