#include "testing/simulated_disk.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "testing/spare_allocations.h"

namespace once::journal {
namespace {

using internal::SpareAllocations;

constexpr std::size_t kSectorBytes = 512;

// Copies as much of the range as both strings have.
void CopyRange(const std::string& from, std::string& to, std::size_t offset, std::size_t bytes) {
  const std::size_t end = std::min({offset + bytes, from.size(), to.size()});
  if (offset < end) std::memcpy(to.data() + offset, from.data() + offset, end - offset);
}

void CrashBlock(const std::string& written, std::string& left, std::size_t offset,
                std::mt19937_64& random) {
  switch (random() % 6) {
    case 0:  // Dropped.
      break;
    case 1:  // Torn.
      for (std::size_t sector = offset; sector < offset + kBlockBytes; sector += kSectorBytes) {
        if (random() % 2 == 0) CopyRange(written, left, sector, kSectorBytes);
      }
      break;
    case 2:  // Garbled.
      CopyRange(written, left, offset, kBlockBytes);
      for (int flips = 0; flips < 8; ++flips) {
        const std::size_t at = offset + random() % (flips < 2 ? 64 : kBlockBytes);
        if (at < left.size()) left[at] = static_cast<char>(random());
      }
      break;
    default:
      CopyRange(written, left, offset, kBlockBytes);
  }
}

}  // namespace

class SimulatedDisk::SimulatedFile final : public File {
 public:
  SimulatedFile(SimulatedDisk& disk, std::size_t inode) : disk_(disk), inode_(inode) {}

  absl::Status Read(std::uint64_t offset, std::span<char> out) override {
    const std::lock_guard lock(disk_.mutex_);
    if (offset + out.size() > inode().bytes.size()) return absl::InternalError("read past the end");
    inode().bytes.copy(out.data(), out.size(), offset);
    return absl::OkStatus();
  }

  absl::Status Write(std::uint64_t offset, std::string_view blocks) override {
    if ((offset | blocks.size() | reinterpret_cast<uintptr_t>(blocks.data())) % kBlockBytes != 0) {
      return absl::InternalError("unaligned write");
    }
    return DoAlone(Operation::kWrite, [&] {
      if (absl::Status grown = disk_.Grow(inode(), offset + blocks.size()); !grown.ok()) {
        return grown;
      }
      inode().bytes.replace(offset, blocks.size(), blocks);
      for (std::size_t done = 0; done < blocks.size(); done += kBlockBytes) {
        inode().dirty_blocks.insert(offset + done);
      }
      return absl::OkStatus();
    });
  }

  absl::Status Reserve(std::uint64_t bytes) override {
    return disk_.Do(Operation::kReserve, disk_.NameOf(inode_),
                    [&] { return disk_.Grow(inode(), bytes); });
  }

  absl::Status Truncate(std::uint64_t bytes) override {
    return disk_.Do(Operation::kTruncate, disk_.NameOf(inode_), [&] {
      inode().bytes.resize(bytes);
      return absl::OkStatus();
    });
  }

  absl::Status Sync() override {
    return DoAlone(Operation::kSync, [&] {
      inode().synced_bytes = inode().bytes;
      inode().dirty_blocks.clear();
      return absl::OkStatus();
    });
  }

  absl::Status CheckInPlace() const override {
    const SpareAllocations spare;
    return disk_.NameOf(inode_).empty() ? absl::NotFoundError("a file has been removed")
                                        : absl::OkStatus();
  }

 private:
  // On a real file, two syncs through one descriptor could take each other's errors.
  absl::Status DoAlone(Operation operation, absl::FunctionRef<absl::Status()> change) {
    if (in_use_.exchange(true)) return absl::InternalError("an open file has two users at once");
    const absl::Cleanup done = [this] { in_use_ = false; };
    return disk_.Do(operation, disk_.NameOf(inode_), change);
  }

  Inode& inode() { return disk_.state_.inodes[inode_]; }

  SimulatedDisk& disk_;
  const std::size_t inode_;
  std::atomic<bool> in_use_ = false;
};

class SimulatedDisk::SimulatedFolder final : public Folder {
 public:
  explicit SimulatedFolder(SimulatedDisk& disk) : disk_(disk), state_(disk.state_) {}

  ~SimulatedFolder() override {
    const std::lock_guard lock(disk_.mutex_);
    if (holds_lock_) disk_.locked_ = false;
  }

  std::string PathOf(const std::string& name) const override { return "disk/" + name; }

  absl::Status Lock() override {
    const std::lock_guard lock(disk_.mutex_);
    holds_lock_ = !std::exchange(disk_.locked_, true);
    return holds_lock_ ? absl::OkStatus() : absl::FailedPreconditionError("disk is in use");
  }

  absl::StatusOr<std::map<std::string, std::uint64_t>> List() override {
    const std::lock_guard lock(disk_.mutex_);
    std::map<std::string, std::uint64_t> sizes;
    for (const auto& [name, inode] : state_.names) sizes[name] = state_.inodes[inode].bytes.size();
    return sizes;
  }

  absl::StatusOr<std::uint64_t> SizeOf(const std::string& name) override {
    const std::lock_guard lock(disk_.mutex_);
    if (!state_.names.contains(name)) return absl::NotFoundError(name);
    return state_.inodes[state_.names[name]].bytes.size();
  }

  absl::StatusOr<std::unique_ptr<File>> Open(const std::string& name) override {
    const std::lock_guard lock(disk_.mutex_);
    if (!state_.names.contains(name)) return absl::NotFoundError(name);
    return std::make_unique<SimulatedFile>(disk_, state_.names[name]);
  }

  absl::StatusOr<std::unique_ptr<File>> Create(const std::string& name) override {
    const absl::Status created = disk_.Do(Operation::kCreate, name, [&] {
      if (!state_.names.contains(name)) disk_.Record({"", name, state_.next_inode++});
      state_.inodes[state_.names[name]].bytes.clear();
      return absl::OkStatus();
    });
    return created.ok() ? Open(name) : created;
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    return disk_.Do(Operation::kRename, to, [&] {
      if (!state_.names.contains(from)) return absl::NotFoundError(from);
      disk_.Record({from, to, state_.names[from]});
      return absl::OkStatus();
    });
  }

  absl::Status Remove(const std::string& name) override {
    return disk_.Do(Operation::kRemove, name, [&] {
      if (state_.names.contains(name)) disk_.Record({name, "", 0});
      return absl::OkStatus();
    });
  }

  absl::Status Sync() override {
    return disk_.Do(Operation::kSyncFolder, "", [&] {
      state_.synced_names = state_.names;
      state_.unsynced_relinks.clear();
      std::erase_if(state_.inodes, [&](const auto& inode) {
        return std::ranges::count(state_.names, inode.first, &Names::value_type::second) == 0;
      });
      return absl::OkStatus();
    });
  }

  absl::Status CheckInPlace() const override { return absl::OkStatus(); }

  std::uint64_t FreeBytes() const override {
    const std::lock_guard lock(disk_.mutex_);
    return disk_.capacity_ - std::min(disk_.capacity_, disk_.used_bytes());
  }

 private:
  SimulatedDisk& disk_;
  State& state_;
  bool holds_lock_ = false;
};

void SimulatedDisk::Relink::ApplyTo(Names& names) const {
  names.erase(from);
  if (!to.empty()) names[to] = inode;
}

SimulatedDisk::SimulatedDisk(const Files& files) {
  for (const auto& [name, bytes] : files) {
    state_.inodes[state_.next_inode] = {bytes, bytes, {}};
    state_.names[name] = state_.next_inode++;
  }
  state_.synced_names = state_.names;
}

std::unique_ptr<Folder> SimulatedDisk::Mount() { return std::make_unique<SimulatedFolder>(*this); }

SimulatedDisk::Files SimulatedDisk::files() const {
  const std::lock_guard lock(mutex_);
  Files files;
  for (const auto& [name, inode] : state_.names) files[name] = state_.inodes.at(inode).bytes;
  return files;
}

SimulatedDisk::Files SimulatedDisk::AfterPowerCut(std::mt19937_64& random) const {
  const std::lock_guard lock(mutex_);
  Names names = state_.synced_names;
  for (const Relink& relink : state_.unsynced_relinks) {
    if (random() % 2 == 0) relink.ApplyTo(names);
  }
  Files files;
  for (const auto& [name, index] : names) {
    const Inode& inode = state_.inodes.at(index);
    std::string& left = files[name] = inode.synced_bytes;
    if (random() % 2 == 0) left.resize(inode.bytes.size());
    for (const std::uint64_t offset : inode.dirty_blocks) {
      CrashBlock(inode.bytes, left, offset, random);
    }
  }
  return files;
}

std::unique_ptr<SimulatedDisk> SimulatedDisk::AfterKill() const {
  const std::lock_guard lock(mutex_);
  auto copy = std::make_unique<SimulatedDisk>();
  copy->state_ = state_;
  return copy;
}

void SimulatedDisk::set_hook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = std::move(hook);
}

void SimulatedDisk::set_capacity(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

std::uint64_t SimulatedDisk::used_bytes() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t total = 0;
  for (const auto& [name, inode] : state_.names) total += state_.inodes.at(inode).bytes.size();
  return total;
}

std::string SimulatedDisk::NameOf(std::size_t inode) const {
  const SpareAllocations spare;
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(state_.names, inode, &Names::value_type::second);
  return found == state_.names.end() ? "" : found->first;
}

absl::Status SimulatedDisk::Do(Operation operation, const std::string& name,
                               absl::FunctionRef<absl::Status()> change) {
  const SpareAllocations spare;
  std::unique_lock lock(mutex_);
  if (const Hook hook = hook_) {
    lock.unlock();
    const absl::Status allowed = hook(operation, name);
    if (!allowed.ok()) return absl::IsCancelled(allowed) ? absl::OkStatus() : allowed;
    lock.lock();
  }
  return change();
}

absl::Status SimulatedDisk::Grow(Inode& inode, std::uint64_t bytes) {
  if (bytes <= inode.bytes.size()) return absl::OkStatus();
  if (used_bytes() + bytes - inode.bytes.size() > capacity_) {
    return absl::ResourceExhaustedError("No space left on device");
  }
  inode.bytes.resize(bytes);
  return absl::OkStatus();
}

void SimulatedDisk::Record(const Relink& relink) {
  relink.ApplyTo(state_.names);
  state_.unsynced_relinks.push_back(relink);
}

}  // namespace once::journal
