#include "resp/client_list.h"

#include "resp/client.h"

namespace once::resp {

void ClientList::Add(const Client& client) {
  const std::lock_guard lock(mutex_);
  clients_.emplace(client.id(), &client);
}

void ClientList::Remove(const Client& client) {
  const std::lock_guard lock(mutex_);
  clients_.erase(client.id());
  commands_of_the_departed_ += client.commands();
}

void ClientList::ForEach(absl::FunctionRef<void(const Client&)> visit) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, client] : clients_) visit(*client);
}

size_t ClientList::connected() const {
  const std::lock_guard lock(mutex_);
  return clients_.size();
}

uint64_t ClientList::commands() const {
  const std::lock_guard lock(mutex_);
  uint64_t total = commands_of_the_departed_;
  for (const auto& [id, client] : clients_) total += client->commands();
  return total;
}

}  // namespace once::resp
