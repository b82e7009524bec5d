#include "engine/watch.h"

#include <memory>

#include "engine/transaction.h"

namespace once::internal {

Watch::Watch(Transaction& transaction, const Key& key)
    : engine_(transaction.engine()),
      hash_(key.hash),
      space_(key.space),
      existed_(transaction.Contains(key)),
      generation_(engine_.table_.codec().generation(space_)) {
  Engine::ShardState& state = engine_.HeldState(engine_.table_.ShardNumber(hash_));
  if (state.watched == nullptr) state.watched = std::make_unique<WatchedKeys>();
  key_ = &(*state.watched)[hash_];
  state.has_watches = true;
  ++key_->watches;
  writes_ = key_->writes;
}

Watch::~Watch() {
  constexpr std::size_t kKeptBuckets = 64;
  Shard& shard = engine_.table_.ShardOf(hash_);
  engine_.table_.Acquire(shard);
  const ReleaseOnExit release(shard.lock);
  if (--key_->watches > 0) return;
  Engine::ShardState& state = engine_.HeldState(shard.number);
  state.watched->erase(hash_);
  state.has_watches = !state.watched->empty();
  if (!state.has_watches && state.watched->bucket_count() > kKeptBuckets) state.watched.reset();
}

bool Watch::written() const {
  return key_->writes != writes_ ||
         (existed_ && engine_.table_.codec().generation(space_) != generation_);
}

}  // namespace once::internal
