#include <openssl/crypto.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "resp/client.h"
#include "resp/command.h"
#include "resp/commands/other_clients.h"
#include "resp/digest.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

constexpr size_t kLabelBytes = 1024;

const Settings& SettingsOf(const Call& call) { return call.worker.service().settings(); }

// Digests have one length, so the time taken tells nothing of the password, nor of its length.
bool Accepts(const Settings& settings, std::string_view password) {
  if (!settings.needs_password()) return true;
  const Sha256Digest given = Sha256(password);
  const auto matches = [&](const Sha256Digest& digest) {
    return CRYPTO_memcmp(given.data(), digest.data(), digest.size()) == 0;
  };
  return std::ranges::any_of(settings.password_digests, matches) ||
         (!settings.password.empty() && matches(Sha256(settings.password)));
}

// These two write the error when they return false.
bool Authenticate(Call& call, std::string_view user, std::string_view password) {
  if (user != "default" || !Accepts(SettingsOf(call), password)) {
    call.reply.Error("WRONGPASS invalid username-password pair or user is disabled.");
    return false;
  }
  call.client.authenticated = true;
  return true;
}

bool CheckLabel(Reply& reply, std::string_view what, std::string_view text) {
  if (!std::ranges::all_of(text, [](char c) { return c >= '!' && c <= '~'; })) {
    reply.Error(Join({"ERR ", what, " cannot contain spaces, newlines or special characters."}));
    return false;
  }
  if (text.size() > kLabelBytes) {
    reply.Error(Join({"ERR ", what, " cannot be longer than 1024 bytes."}));
    return false;
  }
  return true;
}

void SetLabel(Call& call, std::string Labels::* label, std::string_view text) {
  call.unit.KeepLabels(call.client);
  Labels labels = call.client.labels();
  labels.*label = text;
  call.client.set_labels(std::move(labels));
}

void Auth(Call& call) {
  if (call.args.size() > 3) return call.reply.Error(kSyntaxError);
  const bool has_user = call.args.size() == 3;
  if (!has_user && !SettingsOf(call).needs_password()) {
    return call.reply.Error(
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  if (Authenticate(call, has_user ? call.args[1] : "default", call.args.back())) call.reply.Ok();
}

void WriteHandshake(const Client& client, Reply& reply) {
  const auto text = [&](std::string_view name, std::string_view value) {
    reply.Bulk(name);
    reply.Bulk(value);
  };
  reply.Map(7);
  text("server", "redis");
  text("version", kRedisVersion);
  reply.Bulk("proto");
  reply.Integer(static_cast<int64_t>(client.protocol()));
  reply.Bulk("id");
  reply.Integer(static_cast<int64_t>(client.id()));
  text("mode", "standalone");
  text("role", "master");
  reply.Bulk("modules");
  reply.Array(0);
}

void Hello(Call& call) {
  const Args args = call.args;
  Protocol protocol = call.client.protocol();
  if (args.size() > 1) {
    const std::optional<int64_t> version = ParseInteger(args[1]);
    if (!version) return call.reply.Error("ERR Protocol version is not an integer or out of range");
    if (version != 2 && version != 3) {
      return call.reply.Error("NOPROTO unsupported protocol version");
    }
    protocol = static_cast<Protocol>(*version);
  }
  Args credentials;
  std::optional<std::string_view> name;
  for (size_t i = 2; i < args.size(); ++i) {
    if (Is(args[i], "auth") && i + 2 < args.size()) {
      credentials = args.subspan(i + 1, 2);
      i += 2;
    } else if (Is(args[i], "setname") && i + 1 < args.size()) {
      name = args[++i];
      if (!CheckLabel(call.reply, "Client names", *name)) return;
    } else {
      return call.reply.Error(Join({"ERR Syntax error in HELLO option '", Excerpt(args[i]), "'"}));
    }
  }
  if (!credentials.empty() && !Authenticate(call, credentials[0], credentials[1])) return;
  if (!call.client.authenticated) {
    return call.reply.Error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time");
  }
  if (name) SetLabel(call, &Labels::name, *name);
  call.client.set_protocol(protocol);
  call.reply.set_protocol(protocol);
  WriteHandshake(call.client, call.reply);
}

void Ping(Call& call) {
  if (call.args.size() > 2) return call.reply.Error(WrongArity("ping"));
  const bool has_text = call.args.size() == 2;
  if (call.client.only_listens()) {
    call.reply.Array(2);
    call.reply.Bulk("pong");
    call.reply.Bulk(has_text ? call.args[1] : "");
  } else if (has_text) {
    call.reply.Bulk(call.args[1]);
  } else {
    call.reply.Raw("+PONG\r\n");
  }
}

void Echo(Call& call) { call.reply.Bulk(call.args[1]); }

void Select(Call& call) {
  const std::optional<int64_t> index = ParseInteger(call.args[1]);
  if (!index) return call.reply.Error(kNotAnInteger);
  if (!std::in_range<int32_t>(*index)) {
    return call.reply.Error(
        "ERR value is out of range, value must between -2147483648 and 2147483647");
  }
  if (*index < 0 || *index >= internal::kDatabases) {
    return call.reply.Error("ERR DB index is out of range");
  }
  call.client.set_database(static_cast<int>(*index));
  call.reply.Ok();
}

void Quit(Call& call) {
  call.client.closing = true;
  call.reply.Ok();
}

void Reset(Call& call) {
  Client& client = call.client;
  client.multi.End();
  client.subscriber.Reset();
  client.set_database(0);
  client.set_protocol(Protocol::kResp2);
  call.reply.set_protocol(Protocol::kResp2);
  SetLabel(call, &Labels::name, "");
  client.authenticated = !SettingsOf(call).needs_password();
  call.reply.Status("RESET");
}

void ClientId(Call& call) { call.reply.Integer(static_cast<int64_t>(call.client.id())); }

void ClientGetName(Call& call) {
  const std::string name = call.client.labels().name;
  name.empty() ? call.reply.Null() : call.reply.Bulk(name);
}

void ClientSetName(Call& call) {
  if (!CheckLabel(call.reply, "Client names", call.args[2])) return;
  SetLabel(call, &Labels::name, call.args[2]);
  call.reply.Ok();
}

void ClientSetInfo(Call& call) {
  const std::string_view option = call.args[2];
  if (!Is(option, "lib-name") && !Is(option, "lib-ver")) {
    return call.reply.Error(Join({"ERR Unrecognized option '", Excerpt(option), "'"}));
  }
  if (!CheckLabel(call.reply, option, call.args[3])) return;
  SetLabel(call, Is(option, "lib-name") ? &Labels::library : &Labels::library_version,
           call.args[3]);
  call.reply.Ok();
}

void ClientInfo(Call& call) { call.reply.Verbatim(call.client.Describe()); }

constexpr Command kClientCommands[] = {
    {"client|getname", 2, kNoScript, kNoKeys, ClientGetName, "Gives the connection's name."},
    {"client|id", 2, kNoScript, kNoKeys, ClientId, "Gives the connection's number."},
    {"client|info", 2, kNoScript, kNoKeys, ClientInfo, "Describes the connection."},
    {"client|kill", -3, kAlone, kNoKeys, KillClients, "Closes the connections that match."},
    {"client|list", -2, kNoScript, kNoKeys, ListClients, "Describes every connection."},
    {"client|setinfo", 4, kNoScript, kNoKeys, ClientSetInfo, "Names the client's library."},
    {"client|setname", 3, kNoScript, kNoKeys, ClientSetName, "Names the connection."},
};

constexpr uint16_t kAnyTime = kNoScript | kNoAuth | kNotQueued | kWhenSubscribed | kSteers;

constexpr Command kCommands[] = {
    {"auth", -2, kNoScript | kNoAuth | kSteers, kNoKeys, Auth, "Gives the password."},
    {"client", -2, 0, kNoKeys, nullptr, "Inspects, names and closes connections.", kClientCommands},
    {"echo", 2, 0, kNoKeys, Echo, "Answers with its argument."},
    {"hello", -1, kNoScript | kNoAuth | kSteers, kNoKeys, Hello, "Chooses the protocol."},
    {"ping", -1, kWhenSubscribed, kNoKeys, Ping, "Checks that the server answers."},
    {"quit", -1, kAnyTime, kNoKeys, Quit, "Closes the connection."},
    {"reset", 1, kAnyTime, kNoKeys, Reset, "Makes the connection as new."},
    {"select", 2, kSteers, kNoKeys, Select, "Chooses one of the 16 databases."},
};

}  // namespace

std::span<const Command> ConnectionCommands() { return kCommands; }

}  // namespace once::resp
