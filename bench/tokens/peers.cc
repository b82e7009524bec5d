// The peers. Each has 16-byte keys, an owner check and a deadline check, and is given every
// advantage: inlined calls, a one-instruction hash, the coarse clock, the same buffered randomness,
// and no expiry to run.

#include <tbb/concurrent_hash_map.h>

#include <array>
#include <boost/unordered/concurrent_flat_map.hpp>
#include <libcuckoo/cuckoohash_map.hh>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "base/random.h"
#include "table/key.h"
#include "workloads.h"

namespace once::bench {
namespace {

using internal::Bits;

struct Grant {
  static Grant To(std::string_view owner) {
    return {internal::LoadPadded(owner), CoarseSeconds() + std::chrono::seconds(kTtl).count()};
  }
  [[nodiscard]] bool Allows(std::string_view caller, std::int64_t now) const {
    return owner == internal::LoadPadded(caller) && now <= deadline;
  }

  std::uint64_t owner;
  std::int64_t deadline;
};

// Holds a 36-byte owner in place.
struct LongGrant {
  static LongGrant To(std::string_view owner) {
    return {internal::Load<decltype(LongGrant::owner)>(owner.data()), Grant::To("").deadline};
  }
  [[nodiscard]] bool Allows(std::string_view caller, std::int64_t now) const {
    return std::string_view(owner.data(), owner.size()) == caller && now <= deadline;
  }

  std::array<char, 36> owner;
  std::int64_t deadline;
};

// The keys are random already.
struct Hash {
  using is_avalanching = std::true_type;
  std::size_t operator()(const Bits& id) const { return id.lo ^ id.hi; }
  // As oneTBB spells them.
  static std::size_t hash(const Bits& id) { return Hash()(id); }
  static bool equal(const Bits& left, const Bits& right) { return left == right; }
};

Bits NewId() { return std::bit_cast<Bits>(internal::RandomToken()); }
std::string NewText() { return internal::RandomToken().ToString(); }

template <auto kNewId, typename IdHash, typename Value = Grant>
class BoostMap {
 public:
  using Id = decltype(kNewId());

  Id Issue(std::string_view owner) {
    Id id = kNewId();
    map_.emplace(id, Value::To(owner));
    return id;
  }
  bool Consume(const Id& id, std::string_view owner) {
    const std::int64_t now = CoarseSeconds();
    return map_.erase_if(id, [&](const auto& item) { return item.second.Allows(owner, now); }) == 1;
  }

 private:
  boost::concurrent_flat_map<Id, Value, IdHash> map_;
};

class TbbMap {
 public:
  Bits Issue(std::string_view owner) {
    const Bits id = NewId();
    map_.emplace(id, Grant::To(owner));
    return id;
  }
  bool Consume(const Bits& id, std::string_view owner) {
    const std::int64_t now = CoarseSeconds();
    decltype(map_)::accessor item;
    return map_.find(item, id) && item->second.Allows(owner, now) && map_.erase(item);
  }

 private:
  tbb::concurrent_hash_map<Bits, Grant, Hash> map_;
};

class CuckooMap {
 public:
  Bits Issue(std::string_view owner) {
    const Bits id = NewId();
    map_.insert(id, Grant::To(owner));
    return id;
  }
  bool Consume(const Bits& id, std::string_view owner) {
    const std::int64_t now = CoarseSeconds();
    bool won = false;
    map_.erase_fn(id, [&](const Grant& grant) { return won = grant.Allows(owner, now); });
    return won;
  }

 private:
  libcuckoo::cuckoohash_map<Bits, Grant, Hash> map_;
};

class ShardedAbslMap {
 public:
  Bits Issue(std::string_view owner) {
    const Bits id = NewId();
    Shard& shard = ShardOf(id);
    const std::lock_guard lock(shard.mutex);
    shard.map.emplace(id, Grant::To(owner));
    return id;
  }
  bool Consume(const Bits& id, std::string_view owner) {
    const std::int64_t now = CoarseSeconds();
    Shard& shard = ShardOf(id);
    const std::lock_guard lock(shard.mutex);
    const auto item = shard.map.find(id);
    if (item == shard.map.end() || !item->second.Allows(owner, now)) return false;
    shard.map.erase(item);
    return true;
  }

 private:
  struct alignas(64) Shard {
    std::mutex mutex;
    absl::flat_hash_map<Bits, Grant, Hash> map;
  };
  Shard& ShardOf(const Bits& id) { return shards_[id.hi >> 56]; }

  std::array<Shard, 256> shards_;
};

const bool kRegistered = [] {
  Register("ConsumeText/boost", Consume<BoostMap<NewText, boost::hash<std::string>>>, {10'000'000},
           {1});
  Register("LongOwners/boost", Consume<BoostMap<NewId, Hash, LongGrant>, LongOwner>, {1'000'000},
           {1});
  Register("Huge/boost", Consume<BoostMap<NewId, Hash>>, {30'000'000}, {1});
  CompareSizes<BoostMap<NewId, Hash>>("boost");
  return Compare<BoostMap<NewId, Hash>>("boost") && Compare<TbbMap>("tbb") &&
         Compare<CuckooMap>("libcuckoo") && Compare<ShardedAbslMap>("absl");
}();

}  // namespace
}  // namespace once::bench
