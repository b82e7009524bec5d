// The `Entries` of a local store, in which the operations on tickets and codes run.

#ifndef ONCE_ENGINE_ENTRIES_H_
#define ONCE_ENGINE_ENTRIES_H_

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "engine/transaction.h"
#include "rules/entries.h"

namespace once::internal {

// A subclass says how the transaction begins and ends.
class TransactedEntries : public Entries {
 public:
  void Name(std::size_t index, Space space, std::string_view key) final;
  absl::Status Update(Cohort cohort, std::size_t count, JointRule rule) override;
  absl::Status Glance(Cohort route, std::string_view nonce,
                      absl::FunctionRef<void(std::string_view value)> visit) final;

 protected:
  explicit TransactedEntries(Engine& engine) : engine_(engine) {}
  ~TransactedEntries() = default;

  // Gives `work` a transaction that holds the keys, or fails.
  virtual absl::Status Transact(std::span<const Key> keys,
                                absl::FunctionRef<void(Transaction&)> work) = 0;
  // Whether this thread holds a shard already, and so must not lock another on its own.
  [[nodiscard]] virtual bool holds_locks() const { return false; }

  [[nodiscard]] Engine& engine() const { return engine_; }
  [[nodiscard]] std::span<const Key> keys(std::size_t count) const { return {keys_.data(), count}; }

 private:
  Engine& engine_;
  std::array<Key, kMostJointEntries> keys_;
};

// Commits each update on its own, and raises `position` as a commit does.
class LocalEntries final : public TransactedEntries {
 public:
  LocalEntries(Engine& engine, Position& position)
      : TransactedEntries(engine), position_(position) {}

  absl::Status Update(Cohort cohort, std::size_t count, JointRule rule) override;

 private:
  absl::Status Transact(std::span<const Key> keys,
                        absl::FunctionRef<void(Transaction&)> work) override;

  Position& position_;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_ENTRIES_H_
