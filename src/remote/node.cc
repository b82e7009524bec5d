#include "remote/node.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "remote/server_info.h"

namespace once::remote {
namespace {

constexpr std::chrono::seconds kInspectionInterval(1);

}  // namespace

absl::StatusOr<Node::Loan> Node::Borrow() {
  std::unique_ptr<Connection> connection;
  bool alone = false;
  {
    std::unique_lock lock(mutex_);
    const auto has_room = [&] { return on_loan_ < settings_.options.max_connections; };
    if (!has_room() && !returned_.wait_for(lock, settings_.options.timeout, has_room)) {
      return absl::UnavailableError("all of max_connections stayed busy");
    }
    idle_.reserve(idle_.size() + on_loan_ + 1);  // So that ending a loan cannot fail.
    alone = ++on_loan_ == 1;
    if (!idle_.empty()) {
      connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  // An unfit server gets no command until a new connection finds it mended.
  if (connection == nullptr || unfit_ || !connection->Usable()) {
    connection.reset();
    absl::Cleanup end_loan = [this] { EndLoan(nullptr); };
    absl::StatusOr<std::unique_ptr<Connection>> opened = Open();
    if (!opened.ok()) {
      Suspect();
      return opened.status();
    }
    std::move(end_loan).Cancel();
    connection = *std::move(opened);
  }
  // Among several callers, the CPU is better spent on another's call.
  connection->set_may_spin(alone && settings_.options.spin_for_replies);
  return Loan(connection.release(), GiveUp{this});
}

absl::StatusOr<std::unique_ptr<Connection>> Node::Open() {
  absl::StatusOr<std::unique_ptr<Connection>> connection = Connection::Open(address_, settings_);
  if (!connection.ok()) return connection;
  const absl::StatusOr<Reply> info = (*connection)->Call({"INFO"});
  if (absl::Status status = info.ok() ? Inspect(*info) : info.status(); !status.ok()) return status;
  return connection;
}

void Node::Return(Loan loan) { EndLoan(std::unique_ptr<Connection>(loan.release())); }

void Node::GiveUp::operator()(Connection* connection) const {
  delete connection;
  node->EndLoan(nullptr);
}

void Node::EndLoan(std::unique_ptr<Connection> keep) {
  const std::lock_guard lock(mutex_);
  --on_loan_;
  if (keep != nullptr) idle_.push_back(std::move(keep));
  returned_.notify_one();
}

void Node::CloseIdle() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
}

absl::Status Node::Inspect(ReplyView info) {
  const absl::StatusOr<ServerInfo> server =
      info.text() ? ReadServerInfo(*info.text()) : info.Unexpected();
  if (!server.ok()) {
    unfit_ = true;
    // They may all lead to a server that the host name no longer means.
    CloseIdle();
    return server.status();
  }
  primary_ = server->primary;
  replicas_.Note(server->replicas);
  in_cluster_ = server->in_cluster;
  next_inspection_ = Clock::now() + kInspectionInterval;
  unfit_ = false;
  suspect_ = false;
  return absl::OkStatus();
}

absl::Status Node::Blame(const absl::Status& failure) const {
  return {failure.code(), absl::StrCat(address_.ToString(), ": ", failure.message())};
}

}  // namespace once::remote
