#include "table/box.h"

#include <new>

namespace once::internal {

Box* Box::New(std::string_view key, std::string_view value, Type type) {
  std::unique_ptr<Fields> fields = type == Type::kHash ? std::make_unique<Fields>() : nullptr;
  Box* const box = new (::operator new(sizeof(Box) + key.size() + value.size())) Box();
  box->fields_ = std::move(fields);
  box->key_size_ = static_cast<std::uint32_t>(key.size());
  box->value_size_ = static_cast<std::uint32_t>(value.size());
  char* const text = reinterpret_cast<char*>(box + 1);
  value.copy(text + key.copy(text, key.size()), value.size());
  return box;
}

void Box::Delete(Box* box) {
  box->~Box();
  ::operator delete(box);
}

std::int64_t Box::bytes() const {
  constexpr std::int64_t kAllocationOverhead = 16;
  const std::int64_t own =
      std::int64_t{sizeof(Box)} + kAllocationOverhead + key_size_ + value_size_;
  if (fields_ == nullptr) return own;
  return own + std::int64_t{sizeof(Fields)} + kAllocationOverhead + fields_->bytes();
}

}  // namespace once::internal
