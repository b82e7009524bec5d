#include "resp/broker.h"

#include <algorithm>

#include "base/out_of_memory.h"
#include "resp/glob.h"

namespace once::resp {
namespace {

// The name is kept twice, in nodes of three trees.
size_t SubscriptionBytes(std::string_view name) { return 2 * name.size() + 256; }

}  // namespace

Broker::Directory& Broker::DirectoryOf(Topic topic, std::string_view name) {
  if (topic == Topic::kPattern) return patterns_;
  return channels_[std::hash<std::string_view>()(name) % channels_.size()];
}

template <typename Visit>
void Broker::ForEachAudience(std::string_view channel, Visit visit) {
  if (Directory& directory = DirectoryOf(Topic::kChannel, channel); directory.size > 0) {
    const internal::MutexLock lock(directory.mutex);
    const auto found = directory.listeners.find(channel);
    if (found != directory.listeners.end()) visit(nullptr, found->second);
  }
  if (patterns_.size > 0) {
    const internal::MutexLock lock(patterns_.mutex);
    for (const auto& [pattern, subscribers] : patterns_.listeners) {
      if (GlobMatches(pattern, channel)) visit(&pattern, subscribers);
    }
  }
}

size_t Broker::Count(std::string_view channel) {
  size_t count = 0;
  ForEachAudience(channel, [&](const std::string*, const std::set<Subscriber*>& subscribers) {
    count += subscribers.size();
  });
  return count;
}

size_t Broker::CountByName(std::string_view channel) {
  Directory& directory = DirectoryOf(Topic::kChannel, channel);
  const internal::MutexLock lock(directory.mutex);
  const auto found = directory.listeners.find(channel);
  return found != directory.listeners.end() ? found->second.size() : 0;
}

std::vector<std::string> Broker::Channels(std::string_view pattern) {
  std::vector<std::string> names;
  for (Directory& directory : channels_) {
    const internal::MutexLock lock(directory.mutex);
    for (const auto& [name, subscribers] : directory.listeners) {
      if (pattern == "*" || GlobMatches(pattern, name)) names.push_back(name);
    }
  }
  return names;
}

void Broker::Publish(std::string_view channel, std::string_view payload,
                     internal::Position position) {
  ForEachAudience(channel, [&](const std::string* pattern, const std::set<Subscriber*>& audience) {
    std::shared_ptr<const Subscriber::Message> message;
    internal::WithinMemory([&] {
      Subscriber::Message made{pattern != nullptr ? 4U : 3U, "", position};
      Reply elements(made.encoded, Protocol::kResp2);
      elements.Bulk(pattern != nullptr ? "pmessage" : "message");
      if (pattern != nullptr) elements.Bulk(*pattern);
      elements.Bulk(channel);
      elements.Bulk(payload);
      message = std::make_shared<Subscriber::Message>(std::move(made));
    });
    for (Subscriber* subscriber : audience) subscriber->Receive(message);
  });
}

size_t Broker::topics(Topic topic) const {
  if (topic == Topic::kPattern) return patterns_.size;
  size_t count = 0;
  for (const Directory& directory : channels_) count += directory.size;
  return count;
}

bool Subscriber::HasRoomFor(std::span<const std::string_view> names) const {
  size_t bytes = name_bytes_;
  for (const std::string_view name : names) bytes += SubscriptionBytes(name);
  return bytes <= broker_.limits_.subscription_bytes;
}

void Subscriber::Subscribe(Topic topic, std::string_view name) {
  const auto index = static_cast<size_t>(topic);
  if (!names_[index].emplace(name).second) return;
  ++counts_[index];
  name_bytes_ += SubscriptionBytes(name);
  Broker::Directory& directory = broker_.DirectoryOf(topic, name);
  const internal::MutexLock lock(directory.mutex);
  directory.listeners[std::string(name)].insert(this);
  directory.size = directory.listeners.size();
}

void Subscriber::Unsubscribe(Topic topic, std::string_view name) {
  const auto index = static_cast<size_t>(topic);
  const auto own = names_[index].find(name);
  if (own == names_[index].end()) return;
  --counts_[index];
  name_bytes_ -= SubscriptionBytes(name);
  Broker::Directory& directory = broker_.DirectoryOf(topic, name);
  const internal::MutexLock lock(directory.mutex);
  // It is missing if Subscribe ran out of memory.
  if (const auto listed = directory.listeners.find(name); listed != directory.listeners.end()) {
    listed->second.erase(this);
    if (listed->second.empty()) directory.listeners.erase(listed);
  }
  directory.size = directory.listeners.size();
  names_[index].erase(own);  // Last, since `name` may be a view of it.
}

void Subscriber::Reset() {
  for (const Topic topic : {Topic::kChannel, Topic::kPattern}) {
    while (!names(topic).empty()) Unsubscribe(topic, *names(topic).begin());
  }
  const internal::MutexLock lock(mutex_);
  DropMessages();
}

void Subscriber::Receive(const std::shared_ptr<const Message>& message) {
  const internal::MutexLock lock(mutex_);
  if (disconnected_) return;
  const bool first = mailbox_.empty();
  // The shared limit closes only those who lag, not whoever happens to get the next message.
  const bool lagging = waiting_bytes_ >= broker_.limits_.subscriber_bytes / 1024 && !first;
  if (message == nullptr) return CutOff();
  try {
    mailbox_.push_back(message);
  } catch (const std::bad_alloc&) {
    return CutOff();
  }
  const size_t own = waiting_bytes_ += message->bytes();
  const size_t all = broker_.waiting_bytes_ += message->bytes();
  if (own > broker_.limits_.subscriber_bytes ||
      (lagging && all > broker_.limits_.all_subscribers_bytes)) {
    return CutOff();
  }
  if (first) wake_();
}

void Subscriber::Disconnect() {
  const internal::MutexLock lock(mutex_);
  CutOff();
}

void Subscriber::CutOff() {
  disconnected_ = true;
  DropMessages();
  wake_();
}

void Subscriber::Drain(Reply& reply, size_t budget, internal::Position& position) {
  const internal::MutexLock lock(mutex_);
  for (; !mailbox_.empty() && reply.size() < budget; mailbox_.pop_front()) {
    const Message& message = *mailbox_.front();
    reply.Push(message.elements);
    reply.Raw(message.encoded);
    position = std::max(position, message.position);
    waiting_bytes_ -= message.bytes();
    broker_.waiting_bytes_ -= message.bytes();
  }
}

void Subscriber::DropMessages() {
  mailbox_.clear();
  broker_.waiting_bytes_ -= waiting_bytes_.exchange(0);
}

}  // namespace once::resp
