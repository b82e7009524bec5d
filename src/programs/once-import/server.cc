#include "programs/once-import/server.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "programs/once-import/report.h"
#include "rules/spaces.h"

namespace once::importer {
namespace {

constexpr size_t kBatchBytes = size_t{4} << 20;
constexpr size_t kHashBytesPerCommand = size_t{1} << 20;

std::string Text(const remote::ReplyView& reply) { return std::string(reply.text().value_or("")); }

// A key in its last millisecond has a TTL of zero, which no command takes.
std::string TtlArgument(const Entry& entry) {
  return std::to_string(std::max<int64_t>(entry.ttl_ms, 1));
}

// The server would close the connection before its reason could be read.
void CheckSize(const std::string& value) {
  if (value.size() <= internal::kMaxValueBytes) return;
  Fail(absl::StrCat("FROM has a value of ", value.size(), " bytes, and once-server's limit is ",
                    internal::kMaxValueBytes >> 20, " MiB. To find it, try redis-cli --memkeys"));
}

}  // namespace

Entry::Type Entry::TypeNamed(std::string_view name) {
  if (name == "string") return Type::kString;
  if (name == "hash") return Type::kHash;
  return name == "none" ? Type::kAbsent : Type::kOther;
}

Server::Server(std::string name, const remote::Address& address, const remote::Settings& settings)
    : name_(std::move(name)), address_(address) {
  auto connection = remote::Connection::Open(address, settings);
  // With TLS at one end only, there is silence or a closed connection, perhaps not until a command.
  const absl::Status status =
      connection.ok() ? (*connection)->Call({"INFO", "server"}).status() : connection.status();
  if (absl::IsUnavailable(status)) {
    const char* const hint =
        settings.url.tls ? "that the port uses TLS, and whether the server wants --tls-cert-file"
                         : "and if the port uses TLS, start it with rediss://";
    Fail(absl::StrCat(name_, ": ", status.message(), ". Check the address, ", hint));
  }
  Check(status);
  connection_ = *std::move(connection);
}

void Server::Check(const absl::Status& status) const {
  if (!status.ok()) Fail(absl::StrCat(name_, ": ", status.message()));
}

remote::Reply Server::Receive() {
  absl::StatusOr<remote::Reply> reply = connection_->Receive();
  Check(reply.status());
  if (reply->error_code() == "MOVED" || reply->error_code() == "ASK") FailAsMoving();
  if (!reply->error().empty() && reply->error_code() != "WRONGTYPE") Check(reply->Unexpected());
  return *std::move(reply);
}

remote::Reply Server::Call(std::initializer_list<std::string_view> words) {
  connection_->Queue(words);
  Check(connection_->Flush());
  return Receive();
}

remote::InfoFields Server::Info(std::string_view section) {
  return remote::ParseInfo(Text(Call({"INFO", section})));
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

std::vector<remote::SlotRange> Server::Slots() {
  auto ranges = remote::ParseSlots(Call({"CLUSTER", "SLOTS"}), address_);
  Check(ranges.status());
  return *std::move(ranges);
}

// If it does, its own line has a word such as "[93->-<the other node's id>]".
bool Server::MovesSlots() {
  return Text(Call({"CLUSTER", "NODES"})).find("->-") != std::string::npos;
}

void Server::FailAsMoving() const {
  Fail(name_ + ": the cluster is moving keys between nodes. Let that finish, and start again");
}

void Server::Scan(const std::function<void(Keys)>& visit) {
  std::string cursor = "0";
  size_t batch_keys = 1;
  do {
    const remote::Reply page = Call({"SCAN", cursor, "COUNT", "1000"});
    cursor = Text(page[0]);
    if (cursor.empty()) Check(page.Unexpected());
    std::vector<std::string> keys(page[1].size());
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = Text(page[1][i]);
    for (Keys rest = keys; !rest.empty();) {
      const Keys batch = rest.first(std::min(batch_keys, rest.size()));
      rest = rest.subspan(batch.size());
      batch_bytes_read_ = 0;
      visit(batch);
      // Keys come in the order of their hashes, so each batch is a fair sample of the next.
      const size_t fitting = batch.size() * kBatchBytes / (batch_bytes_read_ + 1);
      batch_keys = std::clamp<size_t>(fitting, 1, std::max(batch_keys, 2 * batch.size()));
    }
  } while (cursor != "0");
}

std::vector<std::string> Server::Types(Keys keys) {
  for (const std::string& key : keys) connection_->Queue({"TYPE", key});
  Check(connection_->Flush());
  std::vector<std::string> types(keys.size());
  for (std::string& type : types) type = Text(Receive());
  return types;
}

void Server::StartReading(Keys keys) {
  const std::vector<std::string> types = Types(keys);
  for (size_t i = 0; i < keys.size(); ++i) {
    const Entry::Type type = unread_.emplace_back(Entry::TypeNamed(types[i]));
    if (!Entry::Copyable(type)) continue;
    connection_->Queue({type == Entry::Type::kString ? "GET" : "HGETALL", keys[i]});
    connection_->Queue({"PTTL", keys[i]});
    batch_bytes_read_ += keys[i].size();
  }
  Check(connection_->Flush());
}

Entry Server::NextEntry() {
  Entry entry;
  entry.type = unread_.front();
  unread_.pop_front();
  if (!entry.copyable()) return entry;

  const remote::Reply contents = Receive();
  entry.ttl_ms = Receive().integer().value_or(-2);
  // It has expired or changed since TYPE.
  if (entry.ttl_ms < Entry::kNoTtl || (!contents.text() && contents.size() == 0)) return {};
  entry.value = Text(contents);
  batch_bytes_read_ += entry.value.size();
  for (size_t i = 0; i < contents.size(); i += 2) {
    const auto field = entry.fields.emplace(Text(contents[i]), Text(contents[i + 1])).first;
    batch_bytes_read_ += field->first.size() + field->second.size();
  }
  return entry;
}

void Server::Write(const std::string& key, const Entry& entry) {
  CheckSize(entry.value);
  if (entry.type == Entry::Type::kHash) {
    WriteHash(key, entry);
  } else if (entry.ttl_ms == Entry::kNoTtl) {
    QueueWrite({"SET", key, entry.value});
  } else {
    QueueWrite({"SET", key, entry.value, "PX", TtlArgument(entry)});
  }
}

void Server::WriteHash(const std::string& key, const Entry& entry) {
  QueueWrite({"DEL", key});
  for (auto field = entry.fields.begin(); field != entry.fields.end();) {
    std::string words;
    size_t count = 0;
    for (; field != entry.fields.end() && words.size() < kHashBytesPerCommand;
         ++field, count += 2) {
      CheckSize(field->second);
      remote::AppendWord(words, field->first);
      remote::AppendWord(words, field->second);
    }
    QueueWrite({"HSET", key}, words, count);
  }
  if (entry.ttl_ms != Entry::kNoTtl) QueueWrite({"PEXPIRE", key, TtlArgument(entry)});
}

void Server::QueueWrite(std::initializer_list<std::string_view> words, std::string_view more,
                        size_t more_count) {
  connection_->Queue(words, more, more_count);
  ++queued_writes_;
  for (const std::string_view word : words) queued_bytes_ += word.size();
  queued_bytes_ += more.size();
  if (queued_bytes_ >= kBatchBytes) FinishWriting();
}

void Server::FinishWriting() {
  Check(connection_->Flush());
  for (; queued_writes_ > 0; --queued_writes_) Receive();
  queued_bytes_ = 0;
}

}  // namespace once::importer
