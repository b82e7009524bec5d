#include "resp/multi.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "resp/client.h"
#include "resp/reply.h"
#include "resp/unit.h"

namespace once::resp {

Multi::Watched::Watched(internal::Transaction& transaction, const internal::Key& watched)
    : watch(transaction, watched), key(watched) {
  key.text = {};
  const std::optional<internal::Entry> entry = transaction.Get(watched);
  deadline = entry ? entry->deadline() : internal::kNever;
}

void Multi::End() {
  ClearQueue();
  Unwatch();
  open_ = ran_ = false;
}

void Multi::Fail() {
  failed_ = true;
  ClearQueue();
}

void Multi::ClearQueue() {
  constexpr size_t kKeptBytes = 512;  // An idle connection keeps this much of each buffer.
  ClearForReuse(queue_, kKeptBytes);
  ClearForReuse(text_, kKeptBytes);
  ClearForReuse(words_, kKeptBytes);
  ClearForReuse(keys_, kKeptBytes);
  queued_bytes_ = 0;
}

bool Multi::Admit(size_t& account, size_t more_bytes) {
  if (bytes() + more_bytes > limit_bytes_) {
    Fail();
    return false;
  }
  account += more_bytes;
  return true;
}

bool Multi::Queue(const Command& command, const Call& call) {
  if (failed_) return true;
  size_t bytes = sizeof(Queued) + call.args.size_bytes() + call.keys.size_bytes();
  for (const std::string_view word : call.args) bytes += word.size();
  if (!Admit(queued_bytes_, bytes)) return false;
  queue_.push_back({&command, call.args.size(), call.keys.size()});
  for (const std::string_view word : call.args) {
    text_.append(word);
    words_.push_back(word);
  }
  for (const internal::Key& key : call.keys) keys_.push_back(key);
  return true;
}

bool Multi::Watch(const Call& call) {
  // A node of `watched_`, and the key's share of its shard's map.
  constexpr size_t kNodeBytes = sizeof(Watched) + 48 + 96;
  for (const internal::Key& key : call.keys) {
    // A client may poll with WATCH for ever, so a key is watched only once.
    if (watched_.contains(key.hash)) continue;
    if (!Admit(watched_bytes_, kNodeBytes)) return false;
    watched_.try_emplace(key.hash, call.transaction, key);
  }
  return true;
}

void Multi::Unwatch() {
  watched_.clear();
  watched_bytes_ = 0;
  failed_ = false;
}

std::vector<const Command*> Multi::commands() const {
  std::vector<const Command*> commands;
  commands.reserve(queue_.size());
  for (const Queued& queued : queue_) commands.push_back(queued.command);
  return commands;
}

void Multi::PointAtText() {
  const char* at = text_.data();
  for (std::string_view& word : words_) {
    word = {at, word.size()};
    at += word.size();
  }
  Args words = words_;
  auto key = keys_.begin();
  for (const Queued& queued : queue_) {
    queued.command->ForEachKey(words.first(queued.words),
                               [&](std::string_view text) { key++->text = text; });
    words = words.subspan(queued.words);
  }
}

bool Multi::WatchedKeyChanged(internal::Transaction& transaction) const {
  return std::ranges::any_of(watched_, [&](const auto& item) {
    const Watched& watched = item.second;
    return watched.watch.written() || watched.deadline < transaction.now();
  });
}

void Multi::Run(Call& exec) {
  if (!std::exchange(ran_, true)) {
    PointAtText();
    for (const auto& [hash, watched] : watched_) keys_.push_back(watched.key);
  }
  if (!exec.unit.Lock(keys_)) return;
  if (WatchedKeyChanged(exec.transaction)) return exec.reply.NullArray();

  exec.reply.Array(queue_.size());
  const int database = exec.client.database();
  Args words = words_;
  std::span<const internal::Key> keys = keys_;
  for (const Queued& queued : queue_) {
    Call call = exec;
    call.args = words.first(queued.words);
    call.keys = keys.first(queued.keys);
    // After a SELECT, the keys that were hashed on arrival are the wrong ones.
    const bool running = exec.client.database() == database
                             ? exec.unit.RunNested(*queued.command, call)
                             : exec.unit.RunNested(*queued.command, call.args, exec.reply, exec);
    if (!running) return;
    words = words.subspan(queued.words);
    keys = keys.subspan(queued.keys);
  }
}

}  // namespace once::resp
