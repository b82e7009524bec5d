// The commands that list a database's keys or a collection's members, page by page.

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "resp/client.h"
#include "resp/command.h"
#include "resp/commands/collections.h"
#include "resp/floats.h"
#include "resp/glob.h"

namespace once::resp {
namespace {

struct ScanOptions {
  // Returns the error for bad options, or an empty text. SCAN has no `collection`.
  std::string_view Read(Args words, std::optional<Type> collection) {
    for (size_t i = 0; i < words.size(); ++i) {
      const bool has_value = i + 1 < words.size();
      if (has_value && Is(words[i], "match")) {
        pattern = words[++i];
      } else if (has_value && !collection && Is(words[i], "type")) {
        type = words[++i];
      } else if (has_value && Is(words[i], "count")) {
        const std::optional<int64_t> wanted = ParseInteger(words[++i]);
        if (!wanted || *wanted < 1) return wanted ? kSyntaxError : kNotAnInteger;
        count = static_cast<size_t>(*wanted);
      } else if (Is(words[i], "novalues")) {
        if (collection != Type::kHash) return "ERR NOVALUES option can only be used in HSCAN";
        values = false;
      } else {
        return kSyntaxError;
      }
    }
    return pattern.size() > kPatternBytes ? kPatternTooLong : "";
  }

  bool Match(std::string_view name) const { return pattern == "*" || GlobMatches(pattern, name); }

  std::string_view pattern = "*";
  std::optional<std::string_view> type = {};
  size_t count = 10;
  bool values = true;
};

// Gathers the strings of a reply, since their number and the next cursor must come before them.
class Page {
 public:
  explicit Page(Call& call) : call_(call) { encoded_.reserve(kUsualBytes); }

  // Returns false once the reply is too large.
  bool Add(std::string_view text) {
    if (!call_.unit.CheckSize(strings_)) return false;
    strings_.Bulk(text);
    ++count_;
    return true;
  }

  void Write() {
    call_.reply.Array(count_);
    call_.reply.Raw(encoded_);
  }
  void WriteAfter(uint64_t cursor) {
    call_.reply.Array(2);
    call_.reply.Bulk(std::to_string(cursor));
    Write();
  }

 private:
  static constexpr size_t kUsualBytes = 1000;

  Call& call_;
  std::string encoded_;
  Reply strings_{encoded_, Protocol::kResp2};
  size_t count_ = 0;
};

// On a bad cursor, writes the error and returns nothing.
std::optional<uint64_t> ReadCursor(Call& call, std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  uint64_t cursor = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, cursor);
  if (error == std::errc() && stop == end) return cursor;
  call.reply.Error("ERR invalid cursor");
  return std::nullopt;
}

// Adds the keys from `cursor` on to the page, and returns the next cursor.
uint64_t ListKeys(Call& call, uint64_t cursor, const ScanOptions& options, Page& page) {
  size_t seen = 0;
  const auto visit = [&](internal::Space, std::string_view key, const internal::Entry& entry) {
    ++seen;
    if (options.type && !Is(*options.type, TypeName(entry.type()))) return;
    if (options.Match(key)) page.Add(key);
  };
  // There are enough steps to scan every shard of a small database in one call. The limit bounds
  // the work when the table is full of tokens or of other databases' keys.
  const size_t slots = std::clamp<size_t>(options.count, 32, 4096);
  size_t steps_left = 2048 + options.count / 2;
  while (call.unit.ScanStep(call.client, cursor, slots, visit)) {
    if (cursor == 0 || seen >= options.count || --steps_left == 0) break;
  }
  return cursor;
}

void Keys(Call& call) {
  if (call.args[1].size() > kPatternBytes) return call.reply.Error(kPatternTooLong);
  if (!call.unit.LockAll()) return;
  Page page(call);
  ListKeys(call, 0, {.pattern = call.args[1], .count = SIZE_MAX}, page);
  if (!call.unit.interrupted()) page.Write();
}

void Scan(Call& call) {
  const std::optional<uint64_t> cursor = ReadCursor(call, call.args[1]);
  if (!cursor) return;
  ScanOptions options;
  if (const std::string_view error = options.Read(call.args.subspan(2), {}); !error.empty()) {
    return call.reply.Error(error);
  }
  Page page(call);
  const uint64_t next = ListKeys(call, *cursor, options, page);
  if (!call.unit.interrupted()) page.WriteAfter(next);
}

template <Type kType>
void ScanMembers(Call& call) {
  const std::optional<uint64_t> cursor = ReadCursor(call, call.args[2]);
  if (!cursor) return;
  const std::optional<Collection> collection = FindCollection(call, kType);
  if (!collection) return;
  Page page(call);
  if (collection->size() == 0) return page.WriteAfter(0);
  ScanOptions options;
  if (const std::string_view error = options.Read(call.args.subspan(3), kType); !error.empty()) {
    return call.reply.Error(error);
  }
  const uint64_t next = collection->Scan(*cursor, options.count, [&](const Member& member) {
    if (!options.Match(member.name)) return true;
    if (!page.Add(member.name)) return false;
    if (kType == Type::kSortedSet) return page.Add(DoubleText(member.score()).view());
    return kType == Type::kSet || !options.values || page.Add(member.value);
  });
  if (!call.unit.interrupted()) page.WriteAfter(next);
}

constexpr Command kCommands[] = {
    {"hscan", -3, kReadOnly, kOneKey, ScanMembers<Type::kHash>, "Gives a page of a hash."},
    {"keys", 2, kReadOnly, kNoKeys, Keys, "Gives all the keys that match a pattern."},
    {"scan", -2, kReadOnly, kNoKeys, Scan, "Gives a page of the keys."},
    {"sscan", -3, kReadOnly, kOneKey, ScanMembers<Type::kSet>, "Gives a page of a set."},
    {"zscan", -3, kReadOnly, kOneKey, ScanMembers<Type::kSortedSet>,
     "Gives a page of a sorted set."},
};

}  // namespace

std::span<const Command> ScanCommands() { return kCommands; }

}  // namespace once::resp
