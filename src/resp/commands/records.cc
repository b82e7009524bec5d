// The ONCE.RECORD.* commands. Their rules are in rules/records.h.

#include "rules/records.h"

#include <optional>

#include "resp/command.h"
#include "resp/commands/rules.h"
#include "rules/checks.h"

namespace once::resp {
namespace {

using internal::Current;
using internal::Decision;
using internal::kRecordSpace;
using internal::RecordRules;
using std::string_view;

bool KeyPasses(Call& call) { return Passes(call, internal::CheckName("key", call.args[1])); }

// Reads the second argument, or else replies with the error.
std::optional<Version> ReadVersion(Call& call) {
  const std::optional<int64_t> version = ParseInteger(call.args[2]);
  if (version && *version >= 0) return static_cast<Version>(*version);
  call.reply.Error(kNotAnInteger);
  return std::nullopt;
}

// Runs one of the rules that write, and replies with the new version or nil.
template <auto kRule>
void Write(Call& call, const auto&... arguments) {
  if (!KeyPasses(call)) return;
  RecordRules rules;
  DecideOn(call, kRecordSpace, [&](const Current& current) {
    Decision decision = (rules.*kRule)(current, arguments...);
    if (Passes(call, rules.status())) WriteFence(call.reply, current, decision);
    return decision;
  });
}

void Create(Call& call) {
  string_view state;
  std::optional<internal::Millis> ttl = internal::kNever;
  for (Args options = call.args.subspan(3); !options.empty(); options = options.subspan(2)) {
    if (options.size() >= 2 && Is(options[0], "state")) {
      state = options[1];
    } else if (options.size() >= 2 && Is(options[0], "ttl")) {
      ttl = ReadTtl(call, "TTL", options[1]);
      if (!ttl) return;
    } else {
      return call.reply.Error(kSyntaxError);
    }
  }
  Write<&RecordRules::Create>(call, state, call.args[2], *ttl);
}

void Update(Call& call) {
  if (const std::optional<Version> expected = ReadVersion(call)) {
    Write<&RecordRules::Update>(call, *expected, call.args[3]);
  }
}

void Move(Call& call) {
  if (!Is(call.args[3], "from")) return call.reply.Error(kSyntaxError);
  Write<&RecordRules::Move>(call, call.args.subspan(4), call.args[2]);
}

void Erase(Call& call) {
  const std::optional<Version> expected = ReadVersion(call);
  if (!expected || !KeyPasses(call)) return;
  RecordRules rules;
  DecideOn(call, kRecordSpace, [&](const Current& current) {
    Decision decision = rules.Erase(current, *expected);
    if (Passes(call, rules.status())) call.reply.Integer(decision ? 1 : 0);
    return decision;
  });
}

void WriteRecord(Reply& reply, const internal::RecordEntry& record) {
  reply.Map(3);
  reply.Bulk("value");
  reply.Bulk(record.value);
  reply.Bulk("state");
  reply.Bulk(record.state);
  reply.Bulk("version");
  reply.Integer(static_cast<int64_t>(record.version));
}

void Get(Call& call) {
  if (!KeyPasses(call)) return;
  RecordRules rules;
  DecideOn(call, kRecordSpace, [&](const Current& current) {
    const std::optional<internal::RecordEntry> record = rules.Read(current);
    if (Passes(call, rules.status())) record ? WriteRecord(call.reply, *record) : call.reply.Null();
    return Decision();
  });
}

constexpr Command kCommands[] = {
    {"once.record.create", -3, kWrite, kNoKeys, Create,
     "Creates a record if it is absent, and gives its version."},
    {"once.record.erase", 3, kWrite, kNoKeys, Erase, "Deletes a record if it has this version."},
    {"once.record.get", 2, kReadOnly, kNoKeys, Get, "Shows a record's value, state and version."},
    {"once.record.move", -5, kWrite, kNoKeys, Move,
     "Changes a record's state if it is one of those named, and gives the new version."},
    {"once.record.update", 4, kWrite, kNoKeys, Update,
     "Replaces a record's value if it has this version, and gives the new one."},
};

}  // namespace

std::span<const Command> RecordCommands() { return kCommands; }

}  // namespace once::resp
