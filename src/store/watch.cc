#include "store/watch.h"

#include "store/transaction.h"

namespace once::internal {

Watch::Watch(Transaction& transaction, const Key& key)
    : engine_(transaction.engine()), hash_(key.hash) {
  std::vector<Watch*>& watches = engine_.states_[engine_.table_.ShardNumber(hash_)].watches;
  index_ = watches.size();
  watches.push_back(this);
}

Watch::~Watch() {
  Shard& shard = engine_.table_.ShardOf(hash_);
  Table::Acquire(shard);
  std::vector<Watch*>& watches = engine_.states_[shard.number].watches;
  watches[index_] = watches.back();
  watches[index_]->index_ = index_;
  watches.pop_back();
  shard.lock.Release();
}

}  // namespace once::internal
