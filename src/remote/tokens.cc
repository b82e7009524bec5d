#include "remote/tokens.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/random.h"
#include "remote/pipeline.h"
#include "remote/scripts.h"

namespace once::remote {
namespace {

// A script blocks the server while it runs. This many tokens take well under a millisecond.
constexpr std::size_t kTokensPerScript = 256;

// What the reply to DEL or to a consume script says of one of its `count` tokens.
Outcome OutcomeAt(const absl::StatusOr<Reply>& reply, std::size_t index, std::size_t count) {
  if (!reply.ok()) return Outcome(reply.status());
  if (reply->integer() == 0) return Outcome::Refused();
  if (reply->integer() == 1 && count == 1) return Outcome::Won();
  const std::string_view marks = reply->text().value_or("");
  return marks.size() == count ? Outcome::WonIf(marks[index] == '1') : Outcome(reply->Unexpected());
}

}  // namespace

void DrawFromKernel(std::span<char> bytes) {
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    std::perror("once: getentropy");
    std::abort();
  }
}

void DrawFromKernel(std::span<Token> tokens) {
  std::array<internal::Bits, 16> bits;  // As much as one call gives.
  while (!tokens.empty()) {
    const std::size_t count = std::min(tokens.size(), bits.size());
    DrawFromKernel({reinterpret_cast<char*>(bits.data()), count * sizeof(internal::Bits)});
    std::ranges::transform(std::span(bits).first(count), tokens.begin(), internal::AsToken);
    tokens = tokens.subspan(count);
  }
}

absl::Status RemoteTokens::Issue(std::string_view owner, internal::Millis ttl,
                                 std::span<Token> tokens) const {
  DrawFromKernel(tokens);
  for (auto token = tokens.begin(); token != tokens.end();) {
    Pipeline pipeline;
    for (; token != tokens.end() && !pipeline.full(); ++token) {
      const RemoteKey key = layout_.TokenKey(*token);
      Command set(Access::kWrite, key.slot, "SET");
      set.Add(key.text).Add(owner).Add("PX").Add(ttl);
      pipeline.Add(std::move(set));
    }
    router_.Run(pipeline.commands);
    for (const Command& set : pipeline.commands) {
      if (!set.reply.ok()) return set.reply.status();
      if (set.reply->text() != "OK") return set.reply->Unexpected();
    }
  }
  return router_.CheckProcess();
}

Command RemoteTokens::MakeConsume(std::span<const Token> tokens,
                                  std::span<const std::string_view> owners) const {
  const RemoteKey first = layout_.TokenKey(tokens.front());
  Command command(Access::kWrite, first.slot,
                  tokens.size() == 1 ? ConsumeScript() : ConsumeManyScript(), tokens.size());
  command.Add(first.text);
  for (const Token& token : tokens.subspan(1)) command.Add(layout_.TokenKey(token).text);
  // One byte past the limit is enough to match no token.
  for (const auto owner : owners) command.Add(owner.substr(0, internal::kMaxKeyBytes + 1));
  return command;
}

Outcome RemoteTokens::Consume(const Token& token, std::string_view owner) const {
  return OutcomeAt(router_.Run(MakeConsume({&token, 1}, {&owner, 1})), 0, 1);
}

std::vector<Outcome> RemoteTokens::ConsumeMany(std::span<const Token> tokens,
                                               std::span<const std::string_view> owners) const {
  // In a cluster a script's keys must share a slot, which random tokens do not.
  const std::size_t step = router_.topology().clustered() ? 1 : kTokensPerScript;
  const auto count_at = [&](std::size_t at) { return std::min(step, tokens.size() - at); };
  std::vector<Outcome> outcomes;
  outcomes.reserve(tokens.size());
  while (outcomes.size() < tokens.size()) {
    Pipeline pipeline;
    for (std::size_t at = outcomes.size(); at < tokens.size() && !pipeline.full(); at += step) {
      pipeline.Add(MakeConsume(tokens.subspan(at, count_at(at)),
                               owners.size() == 1 ? owners : owners.subspan(at, count_at(at))));
    }
    router_.Run(pipeline.commands);
    absl::Status failure;
    for (const Command& command : pipeline.commands) {
      const std::size_t count = count_at(outcomes.size());
      for (std::size_t i = 0; i < count; ++i) {
        outcomes.push_back(OutcomeAt(command.reply, i, count));
      }
      failure.Update(command.reply.status());
    }
    // Going on would cost a timeout, and perhaps more tokens, for every pipeline left.
    if (!failure.ok()) outcomes.resize(tokens.size(), Outcome(failure));
  }
  return outcomes;
}

Outcome RemoteTokens::Revoke(const Token& token) const {
  const RemoteKey key = layout_.TokenKey(token);
  Command erase(Access::kWrite, key.slot, "DEL");
  erase.Add(key.text);
  return OutcomeAt(router_.Run(std::move(erase)), 0, 1);
}

}  // namespace once::remote
