// Any folder opens or is refused untouched, and one that opens holds the same when opened again.
//
// No fuzzer guesses a checksum, so the input is a list of steps: write any bytes as a record or as
// a snapshot, through the real writer, and then harm the files. A step is an opcode, a size, and
// that many bytes.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "fuzz/require.h"
#include "journal/compaction.h"
#include "journal/fixtures.h"

namespace once::internal {
namespace {

enum Opcode : std::uint8_t { kCommit, kSnapshot, kOverwrite, kZero, kTruncate, kRemove, kOpcodes };

struct Step {
  Opcode opcode;
  std::string_view bytes;
};

std::vector<Step> Parse(std::string_view input) {
  constexpr std::size_t kMostSteps = 64;
  std::vector<Step> steps;
  while (input.size() >= 2 && steps.size() < kMostSteps) {
    const std::string_view bytes = input.substr(2, Load<std::uint8_t>(&input[1]));
    steps.push_back({static_cast<Opcode>(Load<std::uint8_t>(input.data()) % kOpcodes), bytes});
    input.remove_prefix(2 + bytes.size());
  }
  return steps;
}

SimulatedDisk::Files Write(const std::vector<Step>& steps, const Durability& durability) {
  SimulatedDisk disk;
  const auto log = journal::Journal::Open(disk.Mount(), durability.journal, {}).value();
  Require(log->Wait(log->Append("").value()).ok(), "the log begins");
  journal::Compaction compaction(*log);
  for (const auto& [opcode, bytes] : steps) {
    if (opcode == kCommit) {
      Require(log->Wait(log->Append(bytes).value()).ok(), "any record is written");
    } else if (opcode == kSnapshot) {
      Require(compaction.Begin().ok() && compaction.Add(bytes).ok() && compaction.Finish().ok(),
              "any snapshot is written");
    }
  }
  return disk.files();
}

// The first three bytes pick a file and an offset.
void Harm(const Step& step, SimulatedDisk::Files& files) {
  if (step.opcode < kOverwrite || step.bytes.size() < 3 || files.empty()) return;
  const auto file = std::next(files.begin(), Load<std::uint8_t>(step.bytes.data()) % files.size());
  std::string& bytes = file->second;
  const std::size_t offset = Load<std::uint16_t>(&step.bytes[1]) % (bytes.size() + 1);
  if (step.opcode == kOverwrite) {
    bytes.replace(offset, step.bytes.size() - 3, step.bytes.substr(3));
  } else if (step.opcode == kZero) {
    bytes.replace(offset, journal::kBlockBytes, journal::kBlockBytes, '\0');
  } else if (step.opcode == kTruncate) {
    bytes.resize(offset);
  } else {
    files.erase(file);
  }
}

void Check(std::string_view input) {
  const FakeTime time;
  const Durability durability = Miniature(time);
  const std::vector<Step> steps = Parse(input);
  SimulatedDisk::Files files = Write(steps, durability);
  for (const Step& step : steps) Harm(step, files);

  SimulatedDisk disk(files);
  const journal::Visitor salvager{.on_records = [](std::string_view) { return absl::OkStatus(); },
                                  .on_damage = [](const journal::Damage&) {}};
  Require(!absl::IsDataLoss(journal::Read(*disk.Mount(), salvager).status()),
          "salvage reads past any damage");
  Contents contents;
  if (const absl::StatusOr<Store> store = OpenOn(disk, durability); store.ok()) {
    contents = ContentsOf(*store);
    Require(Compact(*store).ok(), "what was read can be written");
  } else {
    Require(Mentions(store.status(), "disk/"), "a refusal names the file");
    Require(disk.files() == files, "a refusal changes nothing");
    return;
  }
  Require(ContentsOf(OpenOn(disk, durability).value()) == contents, "it reopens the same");
}

}  // namespace
}  // namespace once::internal

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  once::internal::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
