// The value of a hash entry: fields and their values.

#ifndef ONCE_TABLE_FIELDS_H_
#define ONCE_TABLE_FIELDS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace once::internal {

// Each operation takes constant time, however large the hash. A hash of up to 128 fields keeps them
// in the order of their arrival, as Redis does.
class Fields {
 public:
  using Item = std::pair<std::string, std::string>;

  Fields();
  ~Fields();
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;

  [[nodiscard]] const std::string* Find(std::string_view name) const;
  // Each returns the old value.
  std::optional<std::string> Set(std::string_view name, std::string_view value);
  std::optional<std::string> Erase(std::string_view name);

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  // An estimate of the heap memory that the fields take.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  struct Index;

  // `size()` if there is no such field.
  [[nodiscard]] std::size_t PositionOf(std::string_view name) const;

  std::vector<Item> items_;
  std::unique_ptr<Index> index_;  // Only for a large hash.
  std::int64_t bytes_ = 0;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_FIELDS_H_
