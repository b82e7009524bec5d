// The settings of a durable store. Only tests and benchmarks change them.

#ifndef ONCE_DURABLE_DURABILITY_H_
#define ONCE_DURABLE_DURABILITY_H_

#include <cstddef>
#include <cstdint>

#include "base/clock.h"
#include "base/process.h"
#include "durable/anchor.h"
#include "journal/options.h"

namespace once::internal {

struct Durability {
  // With no `start_thread`, the store has no threads at all.
  journal::Options journal{.start_thread = StartThread};
  // How much history is never worth compacting.
  std::uint64_t slack_bytes = std::uint64_t{64} << 20;
  std::size_t page_slots = 256;

  const TimeSource* time = nullptr;
  Bits boot_id = ReadBootId();
};

}  // namespace once::internal

#endif  // ONCE_DURABLE_DURABILITY_H_
