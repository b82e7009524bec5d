#include "table/codec.h"

#include <charconv>
#include <optional>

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
                      word, deadline);
  };
  const bool boxed_key = key_form == Slot::kBoxedKey;
  if (!boxed_key && type == Type::kString && (deadline < Slot::kFar || deadline == kNever)) {
    if (value.size() <= Slot::kLargestShortValue) return make(value.size(), LoadPadded(value));
    if (key.form == Key::Form::kUuid && value == key.uuid()) return make(Slot::kKeysUuid, 0);
    if (const auto number = AsDecimal(value)) return make(Slot::kDecimal, *number);
  }
  Box* const box = Box::New(heap_, boxed_key ? key.text : std::string_view(), value, type);
  box->set_far_deadline(deadline);
  return make(Slot::kBoxedValue, std::bit_cast<std::uint64_t>(box));
}

Entry Codec::Unpack(const Slot& slot) const {
  Entry entry;
  entry.deadline_ = slot.deadline();
  char* const text = entry.text_.data();
  switch (slot.value_form()) {
    case Slot::kBoxedValue:
      entry.box_ = slot.box();
      break;
    case Slot::kKeysUuid:
      entry.size_ = static_cast<std::uint32_t>(UnpackUuid(slot, text));
      break;
    case Slot::kDecimal:
      entry.size_ =
          static_cast<std::uint32_t>(std::to_chars(text, text + kUuidSize, slot.value).ptr - text);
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

}  // namespace once::internal
