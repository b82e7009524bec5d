#include "table/box.h"

#include <new>

namespace once::internal {

Box* Box::New(Heap& heap, std::string_view key, std::string_view value, Type type) {
  Box header;
  header.key_size_ = static_cast<std::uint32_t>(key.size());
  header.is_hash_ = type == Type::kHash;
  header.value_size_ = static_cast<std::uint32_t>(value.size());
  Box* const box = new (heap.Allocate(header.size())) Box(header);
  char* const text = reinterpret_cast<char*>(box + 1);
  value.copy(text + key.copy(text, key.size()), value.size());
  if (type == Type::kHash) new (box->fields()) Fields();
  return box;
}

void Box::Delete(Heap& heap, Box* box) {
  if (box->is_hash_) box->fields()->Destroy(heap);
  heap.Free(box, box->size());
}

Box* Box::Rescue(Heap& heap, Box* box) {
  if (box->is_hash_) box->fields()->Rescue(heap);
  return static_cast<Box*>(heap.Rescue(box, box->size()));
}

}  // namespace once::internal
