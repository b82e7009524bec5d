#include "table/codec.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

namespace once::internal {
namespace {

// The number, if printing it gives `text` back.
std::optional<std::uint64_t> AsDecimal(std::string_view text) {
  constexpr std::size_t kMostDigits = 20;
  if (text.size() > kMostDigits || text.starts_with('0')) return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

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
  // This uses arithmetic because rare prefixes would make a branch unpredictable.
  candidate.hash ^= (candidate.hash ^ hash) * std::uint64_t{candidate.votes == 0};
  candidate.votes += 2 * int{candidate.hash == hash} - 1;
  if (candidate.votes < kVotesNeeded) return false;
  candidate.votes = 0;
  return true;
}

}  // namespace

unsigned Codec::PackKey(const Key& key) {
  if (key.form == Key::Form::kShort) {
    return Slot::kShortKey + static_cast<unsigned>(key.text.size());
  }
  if (key.form == Key::Form::kLong) return Slot::kBoxedKey;
  return prefixes_.Intern(key.prefix(), key.spelling, key.prefix_hash);
}

Slot Codec::Pack(const Key& key, std::string_view value, Millis deadline, Type type) {
  const unsigned key_form = PackKey(key);
  const auto make = [&](std::size_t value_form, std::uint64_t word) {
    return Slot::Make(key.hash, key.hi, key.space, key_form, static_cast<unsigned>(value_form),
                      word, deadline)
        .InGeneration(generation(key.space));
  };
  const bool boxed_key = key_form == Slot::kBoxedKey;
  const Millis far_deadline = deadline < Slot::kFar ? kNever : deadline;
  if (!boxed_key && far_deadline == kNever) {
    if (type == Type::kString) [[likely]] {
      if (value.size() <= Slot::kLargestShortValue) return make(value.size(), LoadPadded(value));
      if (key.form == Key::Form::kUuid && value == key.uuid()) return make(Slot::kKeysUuid, 0);
      if (const auto number = AsDecimal(value)) return make(Slot::kDecimal, *number);
    } else if (value.size() <= Packed::kMostInlineBytes) {
      return make(Slot::kBoxedValue + static_cast<unsigned>(type), LoadPadded(value) | value.size()
                                                                                           << 56);
    }
  }
  const Box* const box =
      Box::New(heap_, boxed_key ? key.text : std::string_view(), value, type, far_deadline);
  return make(Slot::kBoxedValue, std::bit_cast<std::uint64_t>(box));
}

Slot Codec::PackIndexed(const Key& key, Type type, Millis deadline) {
  const unsigned key_form = PackKey(key);
  const Box* const box = Box::NewIndexed(
      heap_, key_form == Slot::kBoxedKey ? key.text : std::string_view(), type, deadline);
  return Slot::Make(key.hash, key.hi, key.space, key_form, Slot::kBoxedValue,
                    std::bit_cast<std::uint64_t>(box), deadline)
      .InGeneration(generation(key.space));
}

void Codec::Discard(Box* box) {
  box->next() = discarded_.load();
  while (!discarded_.compare_exchange_weak(box->next(), box)) continue;
}

void Codec::FreeDiscarded() {
  for (Box* box = discarded_.exchange(nullptr); box != nullptr;) {
    Box::Delete(heap_, std::exchange(box, box->next()));
  }
}

Entry Codec::Unpack(const Slot& slot) const {
  Entry entry;
  entry.deadline_ = slot.deadline();
  char* const text = entry.text_.data();
  entry.type_ = slot.type();
  if (entry.type_ != Type::kString) {
    std::memcpy(text, &slot, sizeof slot);
    return entry;
  }
  switch (slot.value_form()) {
    case Slot::kBoxedValue:
      entry.box_ = slot.box();
      break;
    case Slot::kKeysUuid:
      entry.size_ = static_cast<std::uint8_t>(UnpackUuid(slot, text));
      break;
    case Slot::kDecimal:
      entry.size_ =
          static_cast<std::uint8_t>(std::to_chars(text, text + kUuidSize, slot.value).ptr - text);
      break;
    default:
      std::memcpy(text, &slot.value, sizeof slot.value);
      entry.size_ = slot.value_form();
  }
  return entry;
}

std::size_t Codec::UnpackUuid(const Slot& slot, char* out) const {
  const Prefixes::Prefix& prefix = PrefixOf(slot);
  WriteUuid(Recover(slot.hash, slot.hi, UuidDomain(slot.space(), prefix.hash)), prefix.spelling,
            out);
  return prefix.spelling.size();
}

void Codec::UnpackKey(const Slot& slot, std::string& out) const {
  if (slot.key_form() == Slot::kBoxedKey) {
    out = slot.box()->key();
  } else if (slot.key_form() >= Slot::kPrefixedKey) {
    std::array<char, kUuidSize> uuid{};
    const std::size_t size = UnpackUuid(slot, uuid.data());
    out.assign(PrefixOf(slot).text()).append(uuid.data(), size);
  } else {
    const std::size_t size = slot.key_form() - Slot::kShortKey;
    const Bits bits = Recover(slot.hash, slot.hi, ShortDomain(slot.space(), size));
    out.assign(reinterpret_cast<const char*>(&bits), size);
  }
}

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
  const MutexLock lock(adding_);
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
