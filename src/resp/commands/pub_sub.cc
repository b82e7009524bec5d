#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "resp/client.h"
#include "resp/command.h"
#include "resp/glob.h"
#include "resp/unit.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

void Confirm(Call& call, std::string_view action, std::optional<std::string_view> name) {
  call.reply.Push(3);
  call.reply.Bulk(action);
  call.reply.BulkOrNull(name);
  call.reply.Integer(static_cast<int64_t>(call.client.subscriber.count()));
}

template <Topic kTopic>
void Subscribe(Call& call) {
  const Args names = call.args.subspan(1);
  const auto too_long = [](std::string_view name) { return name.size() > kPatternBytes; };
  if (kTopic == Topic::kPattern && std::ranges::any_of(names, too_long)) {
    return call.reply.Error(kPatternTooLong);
  }
  if (!call.client.subscriber.HasRoomFor(names)) {
    return call.reply.Error("ERR too many subscriptions on this connection");
  }
  for (const std::string_view name : names) {
    call.client.subscriber.Subscribe(kTopic, name);
    Confirm(call, kTopic == Topic::kChannel ? "subscribe" : "psubscribe", name);
  }
}

template <Topic kTopic>
void Unsubscribe(Call& call) {
  constexpr std::string_view kAction = kTopic == Topic::kChannel ? "unsubscribe" : "punsubscribe";
  Subscriber& subscriber = call.client.subscriber;
  const auto leave = [&](std::string_view name) {
    subscriber.Unsubscribe(kTopic, name);
    // After the confirmation, a RESP2 client would take a late message for a reply.
    subscriber.Drain(call.reply, std::numeric_limits<size_t>::max(), call.client.position);
    Confirm(call, kAction, name);
  };
  if (call.args.size() > 1) {
    std::ranges::for_each(call.args.subspan(1), leave);
  } else if (subscriber.names(kTopic).empty()) {
    Confirm(call, kAction, std::nullopt);
  } else {
    std::ranges::for_each(Subscriber::Names(subscriber.names(kTopic)), leave);
  }
}

void Publish(Call& call) {
  // The channel is matched against every pattern, so its length is bounded.
  if (call.args[1].size() > internal::kMaxKeyBytes) {
    return call.reply.Error("ERR channel exceeds the limit of 64 KiB");
  }
  call.reply.Integer(static_cast<int64_t>(call.unit.Publish(call.args[1], call.args[2])));
}

void Channels(Call& call) {
  if (call.args.size() > 3) return call.reply.Error(WrongSubcommandArity(call.args[1], "PUBSUB"));
  const std::string_view pattern = call.args.size() == 3 ? call.args[2] : "*";
  if (pattern.size() > kPatternBytes) return call.reply.Error(kPatternTooLong);
  const std::vector<std::string> names = call.worker.service().broker().Channels(pattern);
  call.reply.Array(names.size());
  for (const std::string& name : names) {
    call.reply.Bulk(name);
    if (!call.unit.CheckSize(call.reply)) return;
  }
}

void CountSubscribers(Call& call) {
  const Args channels = call.args.subspan(2);
  call.reply.Array(2 * channels.size());
  for (const std::string_view channel : channels) {
    call.reply.Bulk(channel);
    call.reply.Integer(static_cast<int64_t>(call.worker.service().broker().CountByName(channel)));
  }
}

void CountPatterns(Call& call) {
  call.reply.Integer(static_cast<int64_t>(call.worker.service().broker().topics(Topic::kPattern)));
}

constexpr Command kSubcommands[] = {
    {"pubsub|channels", -2, 0, kNoKeys, Channels, "Lists the channels that have subscribers."},
    {"pubsub|numpat", 2, 0, kNoKeys, CountPatterns, "Counts the patterns that have subscribers."},
    {"pubsub|numsub", -2, 0, kNoKeys, CountSubscribers, "Counts the subscribers of channels."},
};

// A subscription could not be taken back if its transaction failed.
constexpr uint16_t kSubscription = kAlone | kWhenSubscribed | kSteers;

constexpr Command kCommands[] = {
    {"psubscribe", -2, kSubscription, kNoKeys, Subscribe<Topic::kPattern>,
     "Listens to the channels that match patterns."},
    {"publish", 3, kPublishes, kNoKeys, Publish, "Sends a message to a channel."},
    {"pubsub", -2, 0, kNoKeys, nullptr, "Inspects the subscriptions.", kSubcommands},
    {"punsubscribe", -1, kSubscription, kNoKeys, Unsubscribe<Topic::kPattern>,
     "Stops listening to patterns."},
    {"subscribe", -2, kSubscription, kNoKeys, Subscribe<Topic::kChannel>, "Listens to channels."},
    {"unsubscribe", -1, kSubscription, kNoKeys, Unsubscribe<Topic::kChannel>,
     "Stops listening to channels."},
};

}  // namespace

std::span<const Command> PubSubCommands() { return kCommands; }

}  // namespace once::resp
