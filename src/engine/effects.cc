#include "engine/effects.h"

#include <algorithm>
#include <utility>

namespace once::internal {
namespace {

// An effect's first byte is its kind and its space.
constexpr unsigned kKindShift = 5;
static_assert(kSpaces == 1U << kKindShift);

// A key's first number is its size times this, plus its form: 0 for plain text, or else the
// spelling of the UUID that follows the text.
constexpr unsigned kKeyForms = 5;

unsigned FormOf(Spelling spelling) {
  return 1 + (spelling.dashed ? 0 : 1) + (spelling.upper ? 2 : 0);
}
Spelling SpellingOf(unsigned form) { return {.dashed = form % 2 == 1, .upper = form > 2}; }

// A value's first number is its size plus one, or this if it repeats its key's UUID.
constexpr std::uint64_t kKeysUuid = 0;
// A deadline is its time plus one, or this.
constexpr std::uint64_t kNoDeadline = 0;

// An anchor belongs to no space, so those bits give its form. Format 1 wrote only the first.
constexpr Space kShortAnchor{0};
constexpr Space kFullAnchor{1};

// Nor does a fence, which has zero there. The other numbers stand for the effects that format 1 did
// not have, whose space is in the next byte. From 1 to 4 they set the members of that `Type`.
constexpr unsigned kEraseMembersForm = 5;
constexpr unsigned kAppendForm = 6;
constexpr unsigned kEraseRangeForm = 7;
static_assert(static_cast<unsigned>(Type::kList) + 1 == kEraseMembersForm);

// One of these follows each member.
constexpr std::uint8_t kLastMember = 0;
constexpr std::uint8_t kMoreMembers = 1;

// Reads the parts of one effect. After a fault it returns empty parts, and `ok()` is false.
class Reader {
 public:
  explicit Reader(std::string_view& bytes, std::string_view uuid = {})
      : bytes_(bytes), uuid_(uuid) {}

  [[nodiscard]] bool ok() const { return ok_; }

  std::string_view Bytes(std::uint64_t size) {
    ok_ = ok_ && size <= bytes_.size();
    if (!ok_) return {};
    const std::string_view taken(bytes_.data(), size);
    bytes_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T Plain() {
    const std::string_view bytes = Bytes(sizeof(T));
    return ok_ ? Load<T>(bytes.data()) : T{};
  }

  std::uint64_t Number() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Plain<std::uint8_t>();
      number |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    ok_ = false;
    return 0;
  }

  std::string_view KeyText(std::string& buffer) {
    const std::uint64_t number = Number();
    const std::string_view text = Bytes(number / kKeyForms);
    if (number % kKeyForms == 0) return text;
    const Spelling spelling = SpellingOf(number % kKeyForms);
    buffer.resize(text.size() + spelling.size());
    char* const uuid = buffer.data() + text.copy(buffer.data(), text.size());
    WriteUuid(Plain<Bits>(), spelling, uuid);
    uuid_ = {uuid, spelling.size()};
    return buffer;
  }

  std::string_view Value() {
    const std::uint64_t number = Number();
    if (number != kKeysUuid) return Bytes(number - 1);
    ok_ = ok_ && !uuid_.empty();
    return uuid_;
  }

  Member MemberOf(const Effect& effect) {
    const std::string_view name = Value();
    if (effect.kind == EffectKind::kEraseMembers) return {name, {}};
    const Member member{name, effect.type == Type::kSet ? std::string_view() : Value()};
    ok_ = ok_ && member.Suits(effect.type);
    return member;
  }

  // Checks the effect's members and notes where they are. Format 1 had one, with no byte after it.
  void Members(Effect& effect, bool several) {
    const char* const start = bytes_.data();
    std::uint8_t next = kLastMember;
    do {
      MemberOf(effect);
      effect.members = {start, bytes_.data()};
      if (several) next = Plain<std::uint8_t>();
    } while (next == kMoreMembers);
    ok_ = ok_ && next == kLastMember;
    effect.key_uuid = uuid_;
  }

  // Reads the rest of an effect that format 1 did not have.
  void LaterEffect(unsigned form, Effect& effect) {
    const auto space = Plain<std::uint8_t>();
    ok_ = ok_ && space < kSpaces && form <= kEraseRangeForm;
    effect.space = static_cast<Space>(space);
    effect.key = KeyText(effect.key_text);
    if (form == kAppendForm) {
      effect.kind = EffectKind::kAppend;
      effect.offset = Number();
      effect.value = Value();
      return;
    }
    if (form == kEraseRangeForm) {
      effect.kind = EffectKind::kEraseRange;
      effect.type = static_cast<Type>(Plain<std::uint8_t>());
      ok_ = ok_ && IsOrdered(effect.type);
      effect.first = MemberOf(effect);
      effect.last = MemberOf(effect);
      return;
    }
    effect.kind = form == kEraseMembersForm ? EffectKind::kEraseMembers : EffectKind::kSetMembers;
    if (form < kEraseMembersForm) {
      effect.type = static_cast<Type>(form);
      effect.deadline = Deadline();
    }
    Members(effect, /*several=*/true);
  }

  Millis Deadline() {
    const std::uint64_t number = Number();
    ok_ = ok_ && number <= kNever;
    return number == kNoDeadline ? kNever : static_cast<Millis>(number - 1);
  }

  Anchor AnchorOfForm(Space form) {
    const Anchor anchor{.store_nanos = Plain<std::int64_t>(),
                        .wall_nanos = Plain<std::int64_t>(),
                        .boot_nanos = Plain<std::int64_t>(),
                        .boot_id = Plain<Bits>(),
                        .owner_secret = Plain<Bits>(),
                        .highest_fence = Plain<std::uint64_t>(),
                        .unconfirmed = form == kFullAnchor ? Plain<Millis>() : 0,
                        .may_have_boot_offset = form == kShortAnchor};
    ok_ = ok_ && form <= kFullAnchor && anchor.plausible();
    return anchor;
  }

 private:
  std::string_view& bytes_;
  std::string_view uuid_;
  bool ok_ = true;
};

}  // namespace

// Writes the parts of one effect, into room that it makes once.
class Effects::Writer {
 public:
  // `text_bytes` is at least the size of the key, name and value together.
  Writer(Effects& effects, EffectKind kind, Space space, std::size_t text_bytes)
      : effects_(effects) {
    constexpr std::size_t kMostOtherBytes = 80;
    const std::size_t needed = effects.size_ + text_bytes + kMostOtherBytes;
    if (needed > effects.capacity_) Grow(needed);
    next_ = effects.bytes_.get() + effects.size_;
    Plain(static_cast<std::uint8_t>(static_cast<unsigned>(kind) << kKindShift |
                                    static_cast<unsigned>(space)));
  }

  Writer(Effects& effects, EffectKind kind, const Key& key, std::size_t text_bytes = 0)
      : Writer(effects, kind, key.space, key.text.size() + text_bytes) {
    KeyText(key);
  }

  // For an effect that format 1 did not have.
  Writer(Effects& effects, unsigned form, const Key& key, std::size_t text_bytes)
      : Writer(effects, EffectKind::kFence, static_cast<Space>(form),
               key.text.size() + text_bytes) {
    Plain(key.space);
    KeyText(key);
  }

  ~Writer() { effects_.size_ = static_cast<std::size_t>(next_ - effects_.bytes_.get()); }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  void Plain(const auto& object) { Bytes({reinterpret_cast<const char*>(&object), sizeof object}); }

  Writer& Number(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) *next_++ = static_cast<char>(number | 0x80);
    *next_++ = static_cast<char>(number);
    return *this;
  }

  Writer& Value(std::string_view value) {
    if (!uuid_.empty() && value == uuid_) return Number(kKeysUuid);
    return Number(value.size() + 1).Bytes(value);
  }

  void Deadline(Millis deadline) {
    Number(deadline == kNever ? kNoDeadline : static_cast<std::uint64_t>(deadline) + 1);
  }

  // Comes before a member. If the last effect began with the same bytes, the member joins that.
  void BeginMember() {
    const std::size_t start = effects_.size_;
    char* const bytes = effects_.bytes_.get();
    if (start == 0 || start != effects_.run_end_ ||
        !std::equal(bytes + start, next_, bytes + effects_.run_start_)) {
      effects_.run_start_ = start;
      return;
    }
    next_ = bytes + start - 1;
    Plain(kMoreMembers);
  }
  void EndMember() {
    Plain(kLastMember);
    effects_.run_end_ = static_cast<std::size_t>(next_ - effects_.bytes_.get());
  }

 private:
  void KeyText(const Key& key) {
    if (key.form != Key::Form::kUuid) {
      Number(key.text.size() * kKeyForms).Bytes(key.text);
      return;
    }
    uuid_ = key.uuid();
    Number(key.prefix().size() * kKeyForms + FormOf(key.spelling)).Bytes(key.prefix());
    Plain(UuidReader(uuid_.data(), key.spelling.dashed).bits());
  }

  Writer& Bytes(std::string_view bytes) {
    next_ += bytes.copy(next_, bytes.size());
    return *this;
  }

  [[gnu::noinline]] void Grow(std::size_t needed) {
    const std::size_t capacity = std::max(needed, 2 * effects_.capacity_);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    effects_.bytes().copy(larger.get(), effects_.size_);
    effects_.bytes_ = std::move(larger);
    effects_.capacity_ = capacity;
  }

  Effects& effects_;
  char* next_;
  std::string_view uuid_;
};

[[gnu::flatten]] void Effects::Put(const Key& key, std::string_view value, Millis deadline) {
  Writer(*this, EffectKind::kPut, key, value.size()).Value(value).Deadline(deadline);
}

[[gnu::flatten]] void Effects::Erase(const Key& key) {
  const Writer writer(*this, EffectKind::kErase, key);
}

void Effects::SetDeadline(const Key& key, Millis deadline) {
  Writer(*this, EffectKind::kSetDeadline, key).Deadline(deadline);
}

void Effects::Append(const Key& key, std::size_t offset, std::string_view bytes) {
  Writer(*this, kAppendForm, key, bytes.size()).Number(offset).Value(bytes);
}

[[gnu::flatten]] void Effects::SetMember(const Key& key, Type type, const Member& member,
                                         Millis deadline) {
  Writer writer(*this, static_cast<unsigned>(type), key, member.name.size() + member.value.size());
  writer.Deadline(deadline);
  writer.BeginMember();
  writer.Value(member.name);
  if (type != Type::kSet) writer.Value(member.value);
  writer.EndMember();
}

[[gnu::flatten]] void Effects::EraseMember(const Key& key, std::string_view name) {
  Writer writer(*this, kEraseMembersForm, key, name.size());
  writer.BeginMember();
  writer.Value(name);
  writer.EndMember();
}

void Effects::EraseRange(const Key& key, Type type, const Member& first, const Member& last) {
  Writer writer(*this, kEraseRangeForm, key, first.name.size() + last.name.size());
  writer.Plain(type);
  for (const Member& end : {first, last}) {
    writer.Value(end.name).Value(type == Type::kList ? std::string_view() : end.value);
  }
}

void Effects::Clear(Space space) { const Writer writer(*this, EffectKind::kClear, space, 0); }

void Effects::Fence(std::uint64_t number) {
  Writer(*this, EffectKind::kFence, Space{}, 0).Number(number);
}

void Effects::Note(const Anchor& anchor) {
  Writer writer(*this, EffectKind::kAnchor, kFullAnchor, 0);
  writer.Plain(anchor.store_nanos);
  writer.Plain(anchor.wall_nanos);
  writer.Plain(anchor.boot_nanos);
  writer.Plain(anchor.boot_id);
  writer.Plain(anchor.owner_secret);
  writer.Plain(anchor.highest_fence);
  writer.Plain(anchor.unconfirmed);
}

[[gnu::flatten]] bool DecodeEffect(std::string_view& bytes, Effect& effect) {
  Reader reader(bytes);
  const auto first = reader.Plain<std::uint8_t>();
  effect.kind = static_cast<EffectKind>(first >> kKindShift);
  effect.space = static_cast<Space>(first % kSpaces);
  if (effect.has_key()) effect.key = reader.KeyText(effect.key_text);
  switch (effect.kind) {
    case EffectKind::kSetMembers:
      effect.type = Type::kHash;
      reader.Members(effect, /*several=*/false);
      effect.deadline = reader.Deadline();
      break;
    case EffectKind::kPut:
      effect.value = reader.Value();
      [[fallthrough]];
    case EffectKind::kSetDeadline:
      effect.deadline = reader.Deadline();
      break;
    case EffectKind::kEraseMembers:
      reader.Members(effect, /*several=*/false);
      break;
    case EffectKind::kFence:
      if (first % kSpaces == 0) {
        effect.fence = reader.Number();
      } else {
        reader.LaterEffect(first % kSpaces, effect);
      }
      break;
    case EffectKind::kAnchor:
      effect.anchor = reader.AnchorOfForm(effect.space);
      break;
    case EffectKind::kErase:
    case EffectKind::kClear:
    case EffectKind::kAppend:
    case EffectKind::kEraseRange:
      break;
  }
  return reader.ok();
}

void Effect::VisitMembers(MemberVisitor visit) const {
  std::string_view rest = members;
  Reader reader(rest, key_uuid);
  while (visit(reader.MemberOf(*this)) && !rest.empty()) reader.Plain<std::uint8_t>();
}

}  // namespace once::internal
