// A member of an `Indexed` collection, as its array holds it.

#ifndef ONCE_TABLE_ITEM_H_
#define ONCE_TABLE_ITEM_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "table/member.h"

namespace once::internal {

// The name and then the value lie in one heap block, which never changes.
struct Item {
  [[nodiscard]] std::string_view name() const { return {text, name_size}; }
  [[nodiscard]] Member member() const { return {name(), {text + name_size, value_size}}; }
  [[nodiscard]] std::size_t block_size() const { return std::max(name_size + value_size, 1U); }

  char* text = nullptr;
  std::uint32_t name_size = 0;
  std::uint32_t value_size = 0;
};

// A place is an item's number in its collection. This one stands for none.
inline constexpr std::uint32_t kNowhere = UINT32_MAX;

}  // namespace once::internal

#endif  // ONCE_TABLE_ITEM_H_
