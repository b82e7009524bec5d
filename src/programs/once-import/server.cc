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
constexpr size_t kPieceBytes = size_t{1} << 20;
// In members. The first page is asked for before anything is known about their sizes.
constexpr size_t kFirstPage = 128;
constexpr size_t kLargestPage = 16384;
constexpr char kPartialPrefix[] = "once-import:partial:";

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

// Members of a collection, as the words of one command.
struct Piece {
  std::string words;
  size_t count = 0;
};

Piece CutPiece(std::span<const Entry::Member>& rest, size_t words_per_member) {
  Piece piece;
  for (; !rest.empty() && piece.words.size() < kPieceBytes; rest = rest.subspan(1)) {
    remote::AppendWord(piece.words, rest.front().first);
    if (words_per_member == 2) remote::AppendWord(piece.words, rest.front().second);
    piece.count += words_per_member;
  }
  return piece;
}

}  // namespace

Server::Server(std::string name, const remote::Address& address, const remote::Settings& settings)
    : name_(std::move(name)), address_(address), settings_(settings) {
  run_id_ = Connect();
}

std::string Server::Connect() {
  auto connection = remote::Connection::Open(address_, settings_);
  // With TLS at one end only, there is silence or a closed connection, perhaps not until a command.
  const absl::StatusOr<remote::Reply> info =
      connection.ok() ? (*connection)->Call({"INFO", "server"}) : connection.status();
  if (absl::IsUnavailable(info.status())) {
    const char* const hint =
        settings_.url.tls ? "that the port uses TLS, and whether the server wants --tls-cert-file"
                          : "and if the port uses TLS, start it with rediss://";
    Fail(absl::StrCat(name_, ": ", info.status().message(), ". Check the address, ", hint));
  }
  Check(info.status());
  connection_ = *std::move(connection);
  return remote::ParseInfo(Text(*info))["run_id"];
}

void Server::ReconnectIfClosed() {
  if (connection_->Usable()) return;
  if (Connect() != run_id_) Fail(name_ + ": the server has restarted or failed over. Start again");
  if (database_ != 0) Select(database_);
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
  ReconnectIfClosed();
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

void Server::Select(int database) {
  Call({"SELECT", std::to_string(database)});
  database_ = database;
}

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
  ReconnectIfClosed();
  for (const std::string& key : keys) connection_->Queue({"TYPE", key});
  Check(connection_->Flush());
  std::vector<std::string> types(keys.size());
  for (std::string& type : types) type = Text(Receive());
  return types;
}

// Every reply is read at once, since a server with a `timeout` drops those that wait too long.
std::vector<Reading> Server::StartReading(Keys keys) {
  const std::vector<std::string> types = Types(keys);
  std::vector<Reading> readings(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    Entry& entry = readings[i].entry;
    entry.type = Entry::TypeNamed(types[i]);
    if (!entry.copyable()) continue;
    QueueRead(keys[i], entry.type, "0", kFirstPage);
    connection_->Queue({"PTTL", keys[i]});
    batch_bytes_read_ += keys[i].size();
  }
  Check(connection_->Flush());
  for (auto& [entry, cursor] : readings) {
    if (!entry.copyable()) continue;
    const remote::Reply page = Receive();
    cursor = TakePage(page, kFirstPage, entry);
    entry.ttl_ms = Receive().integer().value_or(-2);
    if (entry.type == Entry::Type::kString && !page.text()) entry.type = Entry::Type::kAbsent;
  }
  return readings;
}

void Server::QueueRead(const std::string& key, Entry::Type type, const std::string& cursor,
                       size_t count) {
  if (type == Entry::Type::kString) return connection_->Queue({"GET", key});
  if (type == Entry::Type::kHash) return connection_->Queue({"HGETALL", key});
  if (type == Entry::Type::kSet) {
    return connection_->Queue({"SSCAN", key, cursor, "COUNT", std::to_string(count)});
  }
  const std::string last = std::to_string(std::stoull(cursor) + count - 1);
  if (type == Entry::Type::kList) return connection_->Queue({"LRANGE", key, cursor, last});
  connection_->Queue({"ZRANGE", key, cursor, last, "WITHSCORES"});
}

std::string Server::TakePage(const remote::ReplyView& page, size_t count, Entry& entry) {
  if (entry.type == Entry::Type::kString) {
    entry.value = Text(page);
    batch_bytes_read_ += entry.value.size();
    return "0";
  }
  if (page.size() == 0) return "0";
  const bool scanned = entry.type == Entry::Type::kSet;
  const size_t members_before = entry.members.size();
  batch_bytes_read_ += scanned ? entry.AddMembers(page[1]) : entry.AddMembers(page);
  batch_bytes_read_ += (entry.members.size() - members_before) * sizeof(Entry::Member);
  if (scanned) return Text(page[0]);
  const bool last =
      entry.type == Entry::Type::kHash || page.size() < count * entry.words_per_member();
  return last ? "0" : std::to_string(entry.members.size());
}

void Server::ReadOtherPages(const std::string& key, std::string cursor, Entry& entry) {
  ReconnectIfClosed();
  for (size_t count = kFirstPage; cursor != "0";) {
    const size_t members_before = entry.members.size();
    const size_t bytes_before = batch_bytes_read_;
    QueueRead(key, entry.type, cursor, count);
    Check(connection_->Flush());
    cursor = TakePage(Receive(), count, entry);
    const size_t page_bytes = batch_bytes_read_ - bytes_before;
    const size_t fitting = (entry.members.size() - members_before) * kPieceBytes / (page_bytes + 1);
    count = std::clamp<size_t>(fitting, 1, std::min(4 * count, kLargestPage));
  }
  // If it has expired meanwhile, the pages are only a part of it.
  entry.ttl_ms = Call({"PTTL", key}).integer().value_or(-2);
}

Entry Server::FinishReading(const std::string& key, Reading reading) {
  Entry& entry = reading.entry;
  if (!entry.copyable()) return std::move(entry);
  if (!reading.whole()) ReadOtherPages(key, std::move(reading.cursor), entry);
  // It has expired or changed since TYPE.
  const bool emptied = entry.type != Entry::Type::kString && entry.members.empty();
  if (entry.ttl_ms < Entry::kNoTtl || emptied) return {};
  entry.Settle();
  return std::move(entry);
}

void Server::Write(const std::string& key, const Entry& entry) {
  CheckSize(entry.value);
  if (queued_writes_ == 0) ReconnectIfClosed();
  if (entry.type != Entry::Type::kString) {
    WriteCollection(key, entry);
  } else if (entry.ttl_ms == Entry::kNoTtl) {
    QueueWrite({"SET", key, entry.value});
  } else {
    QueueWrite({"SET", key, entry.value, "PX", TtlArgument(entry)});
  }
}

// A collection gets its members and its TTL in one transaction. One that is too large for a single
// piece is put together under another name, and that transaction renames it.
void Server::WriteCollection(const std::string& key, const Entry& entry) {
  for (const Entry::Member& member : entry.members) {
    CheckSize(member.first);
    CheckSize(member.second);
  }
  std::span<const Entry::Member> rest = entry.members;
  Piece piece = CutPiece(rest, entry.words_per_member());
  if (rest.empty()) {
    QueueWrite({"MULTI"});
    QueueWrite({"DEL", key});
    QueueWrite({entry.add_command(), key}, piece.words, piece.count);
  } else {
    FinishWriting();
    // The connection's id keeps imports that run side by side apart.
    partial_key_ = absl::StrCat(kPartialPrefix, Call({"CLIENT", "ID"}).integer().value_or(0));
    QueueWrite({"DEL", partial_key_});
    for (; piece.count > 0; piece = CutPiece(rest, entry.words_per_member())) {
      QueueWrite({entry.add_command(), partial_key_}, piece.words, piece.count);
    }
    FinishWriting();  // Only a collection whose every piece was accepted may get its name.
    QueueWrite({"MULTI"});
    QueueWrite({"RENAME", partial_key_, key});
  }
  if (entry.ttl_ms != Entry::kNoTtl) QueueWrite({"PEXPIRE", key, TtlArgument(entry)});
  QueueWrite({"EXEC"});
  if (!partial_key_.empty()) FinishWriting();
  partial_key_.clear();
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
  absl::Status refusal;
  for (; queued_writes_ > 0; --queued_writes_) {
    const absl::StatusOr<remote::Reply> reply = connection_->Receive();
    Check(reply.status());
    if (!reply->error().empty()) refusal.Update(reply->Unexpected());
  }
  if (!refusal.ok() && !partial_key_.empty()) {
    connection_->Call({"DEL", partial_key_}).IgnoreError();
  }
  Check(refusal);
  queued_bytes_ = 0;
}

}  // namespace once::importer
