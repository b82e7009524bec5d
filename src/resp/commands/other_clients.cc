#include "resp/commands/other_clients.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "resp/client.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

// A client must meet every condition that is set.
struct Filter {
  enum class Type { kNormal, kSubscriber, kReplication };

  bool Matches(const Client& client) const {
    const Type its_type = client.subscriber.count() > 0 ? Type::kSubscriber : Type::kNormal;
    return !client.killed() && &client != spared && (ids.empty() || ids.contains(client.id())) &&
           type.value_or(its_type) == its_type && client.age_seconds() >= least_age_seconds &&
           (!address || address == client.peer().address) &&
           (!local_address || local_address == client.peer().local_address);
  }

  std::set<uint64_t> ids;
  std::optional<Type> type;
  std::optional<std::string_view> address;
  std::optional<std::string_view> local_address;
  int64_t least_age_seconds = 0;
  const Client* spared = nullptr;
};

// These two return the error, or an empty string.

std::string ReadType(std::string_view word, Filter& filter) {
  if (Is(word, "normal")) {
    filter.type = Filter::Type::kNormal;
  } else if (Is(word, "pubsub")) {
    filter.type = Filter::Type::kSubscriber;
  } else if (Is(word, "master") || Is(word, "replica") || Is(word, "slave")) {
    filter.type = Filter::Type::kReplication;
  } else {
    return Join({"ERR Unknown client type '", Excerpt(word), "'"});
  }
  return "";
}

std::string ReadKillOption(std::string_view name, std::string_view value, const Client& caller,
                           Filter& filter) {
  const std::optional<int64_t> number = ParseInteger(value);
  if (Is(name, "type")) return ReadType(value, filter);
  if (Is(name, "id")) {
    if (!number || *number <= 0) return "ERR client-id should be greater than 0";
    filter.ids = {static_cast<uint64_t>(*number)};
  } else if (Is(name, "maxage")) {
    if (!number) return "ERR maxage is not an integer or out of range";
    if (*number <= 0) return "ERR maxage should be greater than 0";
    filter.least_age_seconds = *number;
  } else if (Is(name, "addr")) {
    filter.address = value;
  } else if (Is(name, "laddr")) {
    filter.local_address = value;
  } else if (Is(name, "user")) {
    if (value != "default") return Join({"ERR No such user '", Excerpt(value), "'"});
  } else if (Is(name, "skipme") && (Is(value, "yes") || Is(value, "no"))) {
    filter.spared = Is(value, "yes") ? &caller : nullptr;
  } else {
    return std::string(kSyntaxError);
  }
  return "";
}

}  // namespace

void ListClients(Call& call) {
  const Args options = call.args.subspan(2);
  Filter filter;
  if (options.size() == 2 && Is(options[0], "type")) {
    const std::string error = ReadType(options[1], filter);
    if (!error.empty()) return call.reply.Error(error);
  } else if (options.size() >= 2 && Is(options[0], "id")) {
    for (const std::string_view word : options.subspan(1)) {
      const std::optional<int64_t> id = ParseInteger(word);
      if (!id) return call.reply.Error("ERR Invalid client ID");
      filter.ids.insert(static_cast<uint64_t>(*id));
    }
  } else if (!options.empty()) {
    return call.reply.Error(kSyntaxError);
  }
  std::string lines;
  call.worker.service().clients().ForEach([&](const Client& client) {
    if (filter.Matches(client)) lines += client.Describe();
  });
  call.reply.Verbatim(lines);
}

void KillClients(Call& call) {
  const Args options = call.args.subspan(2);
  const bool old_form = options.size() == 1;  // CLIENT KILL address
  Filter filter;
  if (old_form) {
    filter.address = options[0];
  } else {
    filter.spared = &call.client;
    for (Args rest = options; !rest.empty(); rest = rest.subspan(2)) {
      if (rest.size() == 1) return call.reply.Error(kSyntaxError);
      const std::string error = ReadKillOption(rest[0], rest[1], call.client, filter);
      if (!error.empty()) return call.reply.Error(error);
    }
  }
  ClientList& clients = call.worker.service().clients();
  std::vector<uint64_t> victims;
  clients.ForEach([&](const Client& client) {
    if (filter.Matches(client)) victims.push_back(client.id());
  });
  if (old_form && victims.empty()) return call.reply.Error("ERR No such client");
  // The reply comes first, since writing it can fail and killing cannot.
  old_form ? call.reply.Ok() : call.reply.Integer(std::ssize(victims));
  for (const uint64_t id : victims) {
    if (id == call.client.id()) {
      call.client.closing = true;
    } else {
      clients.Kill(id);
    }
  }
}

}  // namespace once::resp
