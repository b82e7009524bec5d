#include "engine/watch.h"

#include <utility>

#include "engine/transaction.h"

namespace once::internal {

Watch::Watch(Transaction& transaction, const Key& key)
    : engine_(transaction.engine()),
      hash_(key.hash),
      link_(&engine_.states_[engine_.table_.ShardNumber(hash_)].watches),
      next_(std::exchange(*link_, this)) {
  ONCE_ASSERT(transaction.Holds(key));
  if (next_ != nullptr) next_->link_ = &next_;
}

Watch::~Watch() {
  Shard& shard = engine_.table_.ShardOf(hash_);
  engine_.table_.Acquire(shard);
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
  shard.lock.Release();
}

}  // namespace once::internal
