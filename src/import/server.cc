#include "import/server.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "import/report.h"

namespace once::importer {
namespace {

constexpr size_t kHashBytesPerCommand = size_t{1} << 20;

std::string Text(const remote::ReplyView& reply) { return std::string(reply.text().value_or("")); }

// A key in its last millisecond has a TTL of zero, which no command takes.
std::string TtlArgument(const Entry& entry) {
  return std::to_string(std::max<int64_t>(entry.ttl_ms, 1));
}

}  // namespace

int64_t NumberIn(const std::string& line, const std::string& name) {
  const size_t at = ("," + line).find("," + name + "=");
  return at == std::string::npos ? 0 : std::atoll(&line[at + name.size() + 1]);
}

Server::Server(std::string name, const remote::Settings& settings) : name_(std::move(name)) {
  auto connection = remote::Connection::Open(settings.url.address, settings);
  Check(connection.status());
  connection_ = *std::move(connection);
}

void Server::Check(const absl::Status& status) const {
  if (!status.ok()) Fail(absl::StrCat(name_, ": ", status.message()));
}

remote::Reply Server::Receive() {
  absl::StatusOr<remote::Reply> reply = connection_->Receive();
  Check(reply.status());
  if (!reply->error().empty() && reply->error_code() != "WRONGTYPE") Check(reply->Unexpected());
  return *std::move(reply);
}

remote::Reply Server::Call(std::initializer_list<std::string_view> words) {
  connection_->Queue(words);
  Check(connection_->Flush());
  return Receive();
}

Fields Server::Info(std::string_view section) {
  const std::string text = Text(Call({"INFO", section}));
  Fields fields;
  for (const absl::string_view line : absl::StrSplit(text, "\r\n")) {
    fields.insert(
        std::pair<std::string, std::string>(absl::StrSplit(line, absl::MaxSplits(':', 1))));
  }
  return fields;
}

std::map<int, std::string> Server::Databases() {
  std::map<int, std::string> databases;
  for (const auto& [name, line] : Info("keyspace")) {
    if (name.starts_with("db")) databases[std::atoi(&name[2])] = line;
  }
  return databases;
}

bool Server::HasCommand(const std::string& name) {
  return Call({"COMMAND", "INFO", name})[0].size() > 0;
}

void Server::Select(int database) { Call({"SELECT", std::to_string(database)}); }

void Server::Scan(const std::function<void(Keys)>& visit) {
  std::string cursor = "0";
  do {
    const remote::Reply page = Call({"SCAN", cursor, "COUNT", "1000"});
    cursor = Text(page[0]);
    if (cursor.empty()) Check(page.Unexpected());
    std::vector<std::string> keys(page[1].size());
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = Text(page[1][i]);
    if (!keys.empty()) visit(keys);
  } while (cursor != "0");
}

std::vector<std::string> Server::Types(Keys keys) {
  for (const std::string& key : keys) connection_->Queue({"TYPE", key});
  Check(connection_->Flush());
  std::vector<std::string> types(keys.size());
  for (std::string& type : types) type = Text(Receive());
  return types;
}

// Nearly every key is a string, so it asks for that first.
std::vector<Entry> Server::Read(Keys keys) {
  for (const std::string& key : keys) {
    connection_->Queue({"GET", key});
    connection_->Queue({"PTTL", key});
  }
  Check(connection_->Flush());
  std::vector<Entry> entries(keys.size());
  for (Entry& entry : entries) {
    const remote::Reply value = Receive();
    entry.ttl_ms = Receive().integer().value_or(-2);
    if (value.nil() || entry.ttl_ms < Entry::kNoTtl) continue;
    entry.type = value.text() ? Entry::Type::kString : Entry::Type::kOther;
    entry.value = Text(value);
  }
  ReadHashes(keys, entries);
  return entries;
}

void Server::ReadHashes(Keys keys, std::span<Entry> entries) {
  for (size_t i = 0; i < keys.size(); ++i) {
    if (entries[i].type == Entry::Type::kOther) connection_->Queue({"HGETALL", keys[i]});
  }
  Check(connection_->Flush());
  for (Entry& entry : entries) {
    if (entry.type != Entry::Type::kOther) continue;
    const remote::Reply pairs = Receive();
    if (!pairs.error().empty()) continue;
    entry.type = pairs.size() == 0 ? Entry::Type::kAbsent : Entry::Type::kHash;
    for (size_t i = 0; i < pairs.size(); i += 2) entry.fields[Text(pairs[i])] = Text(pairs[i + 1]);
  }
}

void Server::Write(Keys keys, std::span<const Entry> entries) {
  int commands = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    const Entry& entry = entries[i];
    if (entry.type == Entry::Type::kHash) commands += QueueHash(keys[i], entry);
    if (entry.type != Entry::Type::kString) continue;
    if (entry.ttl_ms == Entry::kNoTtl) {
      connection_->Queue({"SET", keys[i], entry.value});
    } else {
      connection_->Queue({"SET", keys[i], entry.value, "PX", TtlArgument(entry)});
    }
    ++commands;
  }
  Check(connection_->Flush());
  while (commands-- > 0) Receive();
}

int Server::QueueHash(const std::string& key, const Entry& entry) {
  connection_->Queue({"DEL", key});
  int commands = 1;
  for (auto field = entry.fields.begin(); field != entry.fields.end(); ++commands) {
    std::string words;
    size_t count = 0;
    for (; field != entry.fields.end() && words.size() < kHashBytesPerCommand;
         ++field, count += 2) {
      remote::AppendWord(words, field->first);
      remote::AppendWord(words, field->second);
    }
    connection_->Queue({"HSET", key}, words, count);
  }
  if (entry.ttl_ms == Entry::kNoTtl) return commands;
  connection_->Queue({"PEXPIRE", key, TtlArgument(entry)});
  return commands + 1;
}

}  // namespace once::importer
