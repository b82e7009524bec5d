#include "remote/credentials.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "base/secrets.h"
#include "remote/text.h"
#include "remote/tokens.h"

namespace once::remote {
namespace {

using internal::Change;
using internal::Cohort;
using internal::Current;
using internal::kMostJointEntries;

// Answers seconds and microseconds, and then each key's value and PEXPIRETIME.
constexpr char kTell[] = R"(local seen = redis.call('TIME')
for i, key in ipairs(KEYS) do
  seen[2 * i + 1], seen[2 * i + 2] = redis.call('GET', key), redis.call('PEXPIRETIME', key)
end
return seen
)";

// Takes 1 to write even if the server is full, and then four arguments for each key: the value that
// was read; keep, put, prolong or erase; the new value; and the new deadline. It answers 1, or as
// `kTell` does if a value differs.
//
// - Deadlines are not compared, so that issues for one subject do not fail each other's swaps. Only
//   a generation has its deadline changed alone, and only ever to a later one.
// - A full Valkey refuses only a script's first write, and never refuses PERSIST. The first key is
//   written first, so that a full server refuses all of an update or none.
constexpr char kSwap[] = R"(local same = true
for i, key in ipairs(KEYS) do same = same and (redis.call('GET', key) or '') == ARGV[4 * i - 2] end
if same then
  if ARGV[1] == '1' then redis.call('PERSIST', KEYS[1]) end
  for i, key in ipairs(KEYS) do
    local action, deadline = ARGV[4 * i - 1], ARGV[4 * i + 1]
    if action == 'put' then redis.call('SET', key, ARGV[4 * i], 'PXAT', deadline)
    elseif action == 'erase' then redis.call('DEL', key)
    elseif action == 'prolong' and redis.call('PEXPIRETIME', key) < tonumber(deadline) then
      redis.call('PEXPIREAT', key, deadline)
    end
  end
  return 1
end
)";

// In the order of `Change::Kind`.
constexpr std::array<std::string_view, 4> kActions = {"keep", "put", "prolong", "erase"};

using Keys = absl::InlinedVector<RemoteKey, kMostJointEntries>;

Command MakeScript(Access access, const Script& script, const Keys& keys) {
  Command command(access, keys.front().slot, script, keys.size());
  for (const RemoteKey& key : keys) command.Add(key.text);
  return command;
}

// The scripts are never freed, since the store's threads may outlive the destruction of statics.
Command MakeRead(const Keys& keys) {
  static const Script& script = *new Script(kTell);
  return MakeScript(Access::kRead, script, keys);
}

Command MakeSwap(const Keys& keys, std::span<const Current> current,
                 std::span<const Change> changes) {
  static const Script& script = *new Script(absl::StrCat(kSwap, kTell));
  Command swap = MakeScript(Access::kWrite, script, keys);
  swap.Add(changes.front().ignores_memory_limit ? "1" : "0");
  for (std::size_t i = 0; i < keys.size(); ++i) {
    swap.Add(current[i].value).Add(kActions.at(static_cast<std::size_t>(changes[i].kind)));
    swap.Add(changes[i].value).Add(changes[i].deadline);
  }
  return swap;
}

// Reads the answer of `kTell`. The entries view it.
bool Parse(ReplyView seen, std::span<Current> current) {
  const auto seconds = ParseNumber<std::int64_t>(seen[0].text().value_or(""));
  const auto micros = ParseNumber<std::int64_t>(seen[1].text().value_or(""));
  if (!seconds || !micros) return false;
  internal::Millis now = *seconds * 1000 + *micros / 1000;
  for (std::size_t i = 0; i < current.size(); ++i) {
    const std::optional<std::string_view> value = seen[2 * i + 2].text();
    const std::optional<std::int64_t> deadline = seen[2 * i + 3].integer();
    if (!deadline) return false;
    current[i] = {.exists = value.has_value(),
                  .value = value.value_or(""),
                  .deadline = *deadline < 0 ? internal::kNever : *deadline};
    // The server judges expiry by when the script began, which may be a tick before TIME.
    now = std::min(now, current[i].deadline);
  }
  for (Current& entry : current) entry.now = now;
  return true;
}

Cohort Masked(Cohort bits, std::string_view routing_key, std::string_view nonce) {
  return bits ^ internal::CohortOf(internal::HmacSha256(routing_key, nonce));
}

}  // namespace

absl::StatusOr<std::string> RoutingKey::Get(bool create) {
  // In a forked child, another thread may have left the mutex locked.
  if (absl::Status status = router_.CheckProcess(); !status.ok()) return status;
  const Clock::time_point now = Clock::now();
  {
    const internal::MutexLock lock(mutex_);
    if (!key_.empty() && now < good_until_) return key_;
  }
  const RemoteKey name = layout_.RoutingKey();
  const auto read = [&] {
    Command get(Access::kRead, name.slot, "GET");
    get.Add(name.text);
    return router_.Run(std::move(get));
  };
  absl::StatusOr<Reply> reply = read();
  if (create && reply.ok() && reply->nil()) {
    internal::Digest fresh;
    DrawFromKernel(fresh);
    Command set(Access::kWrite, name.slot, "SET");
    set.Add(name.text).Add(internal::View(fresh)).Add("NX");
    reply = router_.Run(std::move(set));
    if (reply.ok()) reply = read();
  }
  if (!reply.ok()) return reply.status();
  if (!reply->text() && (create || !reply->nil())) return reply->Unexpected();
  const internal::MutexLock lock(mutex_);
  key_ = reply->text().value_or("");
  good_until_ = now + std::chrono::seconds(1);
  return key_;
}

absl::Status ServerEntries::Update(Cohort cohort, std::size_t count, internal::JointRule rule) {
  const std::span names = std::span(names_).first(count);
  Keys keys;
  for (const auto& [space, key] : names) keys.push_back(layout_.CohortKey(cohort, space, key));
  std::array<Current, kMostJointEntries> all_current;
  const std::span current = std::span(all_current).first(names.size());
  absl::StatusOr<Reply> reply = router_.Run(MakeRead(keys));
  const Clock::time_point deadline = Clock::now() + router_.options().timeout;
  while (reply.ok()) {
    if (!Parse(*reply, current)) return reply->Unexpected();
    std::array<Change, kMostJointEntries> changes;
    rule(current, std::span(changes).first(names.size()));
    // A swap whose reply is lost is an error. Running the rule again would see its own write as
    // another caller's.
    const bool writes = changes.front().kind != Change::Kind::kKeep;
    if (writes) reply = router_.Run(MakeSwap(keys, current, changes));
    if (!writes || (reply.ok() && reply->integer() == 1)) {
      if (const std::optional<internal::Event> event = changes.front().event) count_(*event);
      return absl::OkStatus();
    }
    if (reply.ok() && Clock::now() >= deadline) {
      return absl::UnavailableError("other callers kept changing the entry until the timeout");
    }
  }
  if (absl::IsResourceExhausted(reply.status())) count_(internal::Event::kRefusedForSpace);
  return reply.status();
}

absl::Status ServerEntries::Glance(Cohort route, std::string_view nonce,
                                   absl::FunctionRef<void(std::string_view value)> visit) {
  const absl::StatusOr<std::string> routing_key = routing_key_.Get(/*create=*/false);
  if (!routing_key.ok() || routing_key->empty()) return routing_key.status();
  const auto& [space, name] = names_.front();
  const RemoteKey key = layout_.CohortKey(Masked(route, *routing_key, nonce), space, name);
  Command get(Access::kRead, key.slot, "GET");
  get.Add(key.text);
  const absl::StatusOr<Reply> reply = router_.Run(std::move(get));
  if (!reply.ok() || reply->nil()) return reply.status();
  const std::optional<std::string_view> value = reply->text();
  if (!value) return reply->Unexpected();
  visit(*value);
  return absl::OkStatus();
}

absl::StatusOr<Cohort> ServerEntries::Route(Cohort cohort, std::string_view nonce, Cohort) {
  const absl::StatusOr<std::string> routing_key = routing_key_.Get(/*create=*/true);
  if (!routing_key.ok()) return routing_key.status();
  return Masked(cohort, *routing_key, nonce);
}

void ServerEntries::Draw(std::span<char> secret) { DrawFromKernel(secret); }

}  // namespace once::remote
