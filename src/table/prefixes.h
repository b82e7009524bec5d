// The common prefixes of keys such as "idempotent:token:<uuid>", so that a slot holds a number in
// place of the text.

#ifndef ONCE_TABLE_PREFIXES_H_
#define ONCE_TABLE_PREFIXES_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "base/uuid.h"
#include "table/slot.h"

namespace once::internal {

// Safe from any thread. Prefixes are never removed. A key whose prefix is not here is boxed, which
// costs memory and changes nothing else, so admission is free to be choosy.
class Prefixes {
 public:
  struct Prefix {
    [[nodiscard]] std::string_view text() const { return {bytes.data(), size}; }
    [[nodiscard]] bool Is(std::string_view other, Spelling other_spelling) const {
      return spelling == other_spelling && text() == other;
    }

    std::uint64_t hash = 0;
    Spelling spelling;
    std::uint8_t size = 0;
    std::array<char, 117> bytes{};
  };

  // The form of a key with this prefix: `Slot::kBoxedKey`, unless the prefix has a number or has
  // now been seen often enough to earn one.
  unsigned Intern(std::string_view text, Spelling spelling, std::uint64_t hash);

  const Prefix& operator[](unsigned number) const { return prefixes_[number]; }

 private:
  static constexpr unsigned kCapacity = Slot::kKeyForms - Slot::kPrefixedKey;

  // The cell of `index_` that names this prefix, or the empty one where it would go.
  std::atomic<std::uint8_t>& Cell(std::uint64_t hash);

  std::array<std::atomic<std::uint8_t>, 1024> index_{};  // Numbers plus one.
  std::array<Prefix, kCapacity> prefixes_{};
  std::atomic<unsigned> size_{0};
  std::mutex adding_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_PREFIXES_H_
