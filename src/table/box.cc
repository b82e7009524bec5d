#include "table/box.h"

#include <new>

namespace once::internal {

Box* Box::New(Heap& heap, std::string_view key, std::string_view value, Type type) {
  std::unique_ptr<Fields> fields = type == Type::kHash ? std::make_unique<Fields>() : nullptr;
  Box* const box = new (heap.Allocate(sizeof(Box) + key.size() + value.size())) Box();
  box->fields_ = std::move(fields);
  box->key_size_ = static_cast<std::uint32_t>(key.size());
  box->value_size_ = static_cast<std::uint32_t>(value.size());
  char* const text = reinterpret_cast<char*>(box + 1);
  value.copy(text + key.copy(text, key.size()), value.size());
  return box;
}

void Box::Delete(Heap& heap, Box* box) {
  const std::size_t size = box->size();
  box->~Box();
  heap.Free(box, size);
}

Box* Box::Rescue(Heap& heap, Box* box) {
  if (!Heap::IsCondemned(box, box->size())) return box;
  Box* const moved = New(heap, box->key(), box->value(), Type::kString);
  moved->fields_ = std::move(box->fields_);
  moved->far_deadline_ = box->far_deadline_;
  Delete(heap, box);
  return moved;
}

}  // namespace once::internal
