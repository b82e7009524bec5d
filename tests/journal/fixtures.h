// What the tests of durable stores share.

#ifndef ONCE_TESTS_JOURNAL_FIXTURES_H_
#define ONCE_TESTS_JOURNAL_FIXTURES_H_

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "durable/durable_log.h"
#include "once/store.h"
#include "support/fake_time.h"
#include "testing/simulated_disk.h"

namespace once::internal {

using journal::SimulatedDisk;

// A store's live entries as plain data, by space and key.
struct Content {
  std::string value;
  std::map<std::string, std::string> fields{};  // A collection's members, as in table/member.h.
  Millis deadline = kNever;
  Type type = Type::kString;

  friend bool operator==(const Content&, const Content&) = default;
};
using EntryName = std::pair<Space, std::string>;
using Contents = std::map<EntryName, Content>;

Content ContentOf(const Entry& entry);
// Leaves no trace in the store.
Contents ContentsOf(const Store& store);

// Small files and pages, so that a few writes reach every path. There are no threads.
Durability Miniature(const FakeTime& time);
absl::StatusOr<Store> OpenOn(SimulatedDisk& disk, const Durability& durability);

inline DurableLog& LogOf(const Store& store) { return DurableLog::Of(EngineOf(store)); }
// Takes the compactor's steps until it is idle.
absl::Status Settle(const Store& store);
absl::Status Compact(const Store& store);

// A new, empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] SimulatedDisk::Files Read() const;
  void Write(const SimulatedDisk::Files& files) const;

 private:
  std::filesystem::path path_;
};

SimulatedDisk::Files ReadFolder(const std::filesystem::path& path);

inline bool Mentions(const absl::Status& status, const std::string& text) {
  return std::string(status.message()).find(text) != std::string::npos;
}

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_FIXTURES_H_
