#include "table/prefixes.h"

#include <algorithm>

namespace once::internal {
namespace {

// Keeps prefixes that hold a user's id from using up the numbers: a prefix must recur many times
// on one thread, outvoting the others that share its counter.
bool IsCommon(std::uint64_t hash) {
  constexpr int kVotesNeeded = 64;
  struct Candidate {
    std::uint64_t hash;
    int votes;
  };
  thread_local std::array<Candidate, 32> candidates{};
  Candidate& candidate = candidates[(hash >> 32) % candidates.size()];
  // Arithmetic, since among rare prefixes a branch here is anyone's guess.
  candidate.hash ^= (candidate.hash ^ hash) * std::uint64_t{candidate.votes == 0};
  candidate.votes += 2 * int{candidate.hash == hash} - 1;
  if (candidate.votes < kVotesNeeded) return false;
  candidate.votes = 0;
  return true;
}

}  // namespace

std::atomic<std::uint8_t>& Prefixes::Cell(std::uint64_t hash) {
  for (std::uint64_t at = hash;; ++at) {
    std::atomic<std::uint8_t>& cell = index_[at % index_.size()];
    const unsigned number = cell.load(std::memory_order_acquire);
    if (number == 0 || prefixes_[number - 1].hash == hash) return cell;
  }
}

unsigned Prefixes::Intern(std::string_view text, Spelling spelling, std::uint64_t hash) {
  if (const unsigned found = Cell(hash).load(std::memory_order_acquire); found != 0) {
    return prefixes_[found - 1].Is(text, spelling) ? Slot::kPrefixedKey + found - 1
                                                   : Slot::kBoxedKey;
  }
  if (text.size() > sizeof Prefix::bytes || size_ == kCapacity || !IsCommon(hash)) {
    return Slot::kBoxedKey;
  }
  const std::lock_guard lock(adding_);
  std::atomic<std::uint8_t>& cell = Cell(hash);
  if (cell != 0 || size_ == kCapacity) return Slot::kBoxedKey;
  const unsigned number = size_++;
  Prefix& prefix = prefixes_[number];
  prefix = {.hash = hash, .spelling = spelling, .size = static_cast<std::uint8_t>(text.size())};
  std::ranges::copy(text, prefix.bytes.begin());
  cell.store(static_cast<std::uint8_t>(number + 1), std::memory_order_release);
  return Slot::kPrefixedKey + number;
}

}  // namespace once::internal
