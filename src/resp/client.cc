#include "resp/client.h"

#include <ctime>
#include <utility>

#include "absl/strings/str_cat.h"

namespace once::resp {
namespace {

int64_t Second() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec;
}

}  // namespace

Client::Client(Service& service, Peer peer, std::function<void()> wake)
    : authenticated(!service.settings().needs_password()),
      multi(service.settings().limits.transaction_bytes),
      subscriber(service.broker(), wake),
      waiter(service.waiters(), std::move(wake), [this] { return killed() || peer_.hung_up(); }),
      list_(service.clients()),
      id_(list_.NextId()),
      peer_(std::move(peer)),
      connected_second_(Second()),
      active_second_(connected_second_) {
  list_.Add(*this);
}

Client::~Client() { list_.Remove(*this); }

Labels Client::labels() const {
  const internal::MutexLock lock(labels_mutex_);
  return labels_;
}

void Client::set_labels(Labels labels) {
  const internal::MutexLock lock(labels_mutex_);
  labels_ = std::move(labels);
}

int64_t Client::age_seconds() const { return Second() - connected_second_; }

void Client::NoteInput() { active_second_.set(Second()); }

std::string Client::Describe() const {
  const Labels own = labels();
  const Command* const command = last_command_.get();
  const int64_t active = active_second_.get();
  const int64_t now = Second();
  return absl::StrCat(
      "id=", id_, " addr=", peer_.address, " laddr=", peer_.local_address, " name=", own.name,
      " age=", now - connected_second_, " idle=", now - active,
      " flags=", waiter.active() ? "b" : (subscriber.count() > 0 ? "P" : "N"), " db=", database(),
      " sub=", subscriber.count(Topic::kChannel), " psub=", subscriber.count(Topic::kPattern),
      " cmd=", std::string(command != nullptr ? command->name : "NULL"),
      " user=default resp=", static_cast<int>(protocol()), " lib-name=", own.library,
      " lib-ver=", own.library_version, " tot-cmds=", commands(), "\n");
}

void ClientList::Add(Client& client) {
  const internal::MutexLock lock(mutex_);
  clients_.emplace(client.id(), &client);
}

void ClientList::Remove(const Client& client) {
  const internal::MutexLock lock(mutex_);
  clients_.erase(client.id());
  commands_of_the_departed_ += client.commands();
}

void ClientList::ForEach(absl::FunctionRef<void(const Client&)> visit) const {
  const internal::MutexLock lock(mutex_);
  for (const auto& [id, client] : clients_) visit(*client);
}

void ClientList::Kill(uint64_t id) {
  const internal::MutexLock lock(mutex_);
  if (const auto found = clients_.find(id); found != clients_.end()) {
    found->second->subscriber.Disconnect();
  }
}

size_t ClientList::connected() const {
  const internal::MutexLock lock(mutex_);
  return clients_.size();
}

uint64_t ClientList::commands() const {
  const internal::MutexLock lock(mutex_);
  uint64_t total = commands_of_the_departed_;
  for (const auto& [id, client] : clients_) total += client->commands();
  return total;
}

}  // namespace once::resp
