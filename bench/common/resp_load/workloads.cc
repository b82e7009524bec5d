#include "workloads.h"

#include <ranges>
#include <stdexcept>
#include <utility>

#include "../shapes.h"

namespace once::bench {
namespace {

constexpr std::string_view kScript =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) "
    "else return 0 end";

// A reentrant lock: a hash from its holder to a count. ARGV is the lease and the holder.
constexpr std::string_view kLockScript = R"(
  if redis.call('exists', KEYS[1]) == 1 and redis.call('hexists', KEYS[1], ARGV[2]) == 0 then
    return redis.call('pttl', KEYS[1])
  end
  redis.call('hincrby', KEYS[1], ARGV[2], 1)
  redis.call('pexpire', KEYS[1], ARGV[1])
  return nil)";

// KEYS[2] is the channel on which others wait.
constexpr std::string_view kUnlockScript = R"(
  if redis.call('hexists', KEYS[1], ARGV[2]) == 0 then return nil end
  if redis.call('hincrby', KEYS[1], ARGV[2], -1) > 0 then
    redis.call('pexpire', KEYS[1], ARGV[1])
    return 0
  end
  redis.call('del', KEYS[1])
  redis.call('publish', KEYS[2], ARGV[3])
  return 1)";

constexpr std::string_view kOk = "+OK\r\n";
constexpr std::string_view kNil = "$-1\r\n";
constexpr std::string_view kHolder = "0b5e7c1a-3f42-4d68-a1c9-5e2d7f80b634:57";
constexpr std::string_view kHotKey = "idempotent:token:0f8fad5b-d9cb-469f-a165-70867728950e";
constexpr std::int64_t kHourMs = 3'600'000;

std::string LoadScript(Link& link, std::string_view source) {
  link.Ask({"SCRIPT", "LOAD", source});
  return std::string(link.ReadBulk());
}

std::string Bulk(std::string_view bytes) {
  std::string reply;
  AppendBulk(reply, bytes);
  return reply;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

}  // namespace

Mint::Mint(std::string shape, std::string value)
    : shape_(std::move(shape)), value_(std::move(value)) {}

std::string Mint::NewKey() { return KeyOfShape(shape_, made_++, random_); }

std::vector<Token> Mint::NewTokens(size_t count) {
  std::vector<Token> tokens(count);
  for (auto& [key, value, mixed_ttl_ms] : tokens) {
    key = NewKey();
    value = value_ == "owner" ? Uuid(random_) : key.substr(key.find_last_of(":_") + 1);
    if (value_ != "id" && value_ != "owner") value.resize(std::stoul(value_), 'v');
    mixed_ttl_ms = MixedTtlMs(random_);
  }
  return tokens;
}

std::vector<Batch> Plan(std::string_view workload, std::span<const Token> tokens, size_t pipeline,
                        bool repeat, Mint& mint, Link& link) {
  const std::string_view claimed = repeat ? kNil : kOk;
  const std::string deleted = repeat ? ":0\r\n" : ":1\r\n";
  const std::string response(256, 'r');
  const std::string fingerprint(32, 'f');
  const std::string sha = workload == "script" ? LoadScript(link, kScript) : "";
  const std::string lock_sha = workload == "lock" ? LoadScript(link, kLockScript) : "";
  const std::string unlock_sha = workload == "lock" ? LoadScript(link, kUnlockScript) : "";

  std::vector<Batch> batches((tokens.size() + pipeline - 1) / pipeline);
  for (size_t i = 0; i < tokens.size(); ++i) {
    Batch& batch = batches[i / pipeline];
    if (i % pipeline == 0 && i > 0) batch.request.reserve(batches[0].request.size());
    const auto& [key, value, mixed_ttl_ms] = tokens[i];
    if (workload == "issue" || workload == "scan") {
      batch.Add({"SET", key, value, "EX", "300"}, kOk);
    } else if (workload == "claim") {
      batch.Add({"SET", key, "1", "EX", "3600", "NX"}, claimed);
    } else if (workload == "mixed-ttls") {
      // A short one may or may not have run out by the repeat.
      const std::string ttl = std::to_string(mixed_ttl_ms);
      const bool in_doubt = repeat && mixed_ttl_ms < kHourMs;
      in_doubt ? batch.Add({"DEL", key}, ":#\r\n")
               : batch.Add({"SET", key, "1", "PX", ttl, "NX"}, claimed);
    } else if (workload == "flushall") {
      // The repeat wins too, which shows that the first tokens were flushed.
      batch.Add({"SET", key, "1", "EX", "3600", "NX"}, kOk);
      const bool ends_quarter = (i + 1) * 4 / tokens.size() > i * 4 / tokens.size();
      if (!repeat && ends_quarter) batch.Add({"FLUSHALL"}, kOk);
    } else if (workload == "get") {
      batch.Add({"GET", key}, Bulk(value));
    } else if (workload == "del") {
      batch.Add({"DEL", key}, deleted);
    } else if (workload == "misses") {
      i % 20 == 0 ? batch.Add({"DEL", key}, deleted) : batch.Add({"DEL", mint.NewKey()}, ":0\r\n");
    } else if (workload == "hot-claim") {
      batch.Add({"SET", kHotKey, "1", "EX", "3600", "NX"}, kNil);
    } else if (workload == "hot-issue") {
      batch.Add({"SET", kHotKey, value, "EX", "300"}, kOk);
    } else if (workload == "script") {
      batch.Add({"EVALSHA", sha, "1", key, value}, deleted);
    } else if (workload == "watch") {
      batch.Add({"WATCH", key}, kOk);
      batch.Add({"GET", key}, repeat ? std::string(kNil) : Bulk(value));
      batch.Add({"MULTI"}, kOk);
      batch.Add({"DEL", key}, "+QUEUED\r\n");
      batch.Add({"EXEC"}, "*1\r\n" + deleted);
    } else if (workload == "lock") {
      const std::string channel = "redisson_lock__channel:{" + value + "}";
      if (!repeat) batch.Add({"EVALSHA", lock_sha, "1", value, "30000", kHolder}, kNil);
      batch.Add({"EVALSHA", unlock_sha, "2", value, channel, "30000", kHolder, "0"},
                repeat ? kNil : ":1\r\n");
    } else if (workload == "request") {
      const std::string attempt(value.rbegin(), value.rend());
      batch.Add({"ONCE.BEGIN", "user_001", value, fingerprint, repeat ? value : attempt},
                repeat ? "*2\r\n" + Bulk("done") + Bulk(response)
                       : "*2\r\n" + Bulk("started") + ":#\r\n");
      if (!repeat) batch.Add({"ONCE.COMPLETE", "user_001", value, attempt, response}, ":1\r\n");
    } else if (workload == "set-request") {
      batch.Add({"SET", key, fingerprint, "EX", "30", "NX"}, claimed);
      if (!repeat) batch.Add({"SET", key, response, "EX", "86400"}, kOk);
    } else {
      throw std::invalid_argument("unknown workload " + std::string(workload));
    }
  }
  return batches;
}

std::vector<Batch> PlanSpelledOut(std::string_view workload, std::span<const Token> tokens,
                                  size_t pipeline, size_t members) {
  constexpr size_t kPrime = 618'033'989;
  const size_t arrow = workload.find('>');
  std::vector<std::vector<std::string_view>> commands;
  for (const std::string_view command : Split(workload.substr(0, arrow), ';')) {
    commands.push_back(Split(command, ' '));
  }
  std::vector<Batch> batches((tokens.size() + pipeline - 1) / pipeline);
  std::string filled;
  for (size_t i = 0; i < tokens.size(); ++i) {
    Batch& batch = batches[i / pipeline];
    for (const std::vector<std::string_view>& words : commands) {
      batch.request.append("*").append(std::to_string(words.size())).append("\r\n");
      for (const std::string_view word : words) {
        filled = word.substr(0, word.find('{'));
        if (word.ends_with("{key}")) filled += tokens[i].key;
        if (word.ends_with("{i}")) filled += std::to_string(i);
        if (word.ends_with("{n}")) filled += std::to_string(i * kPrime % members);
        AppendBulk(batch.request, filled);
      }
    }
    batch.reply += workload.substr(arrow + 1);
  }
  return batches;
}

}  // namespace once::bench
