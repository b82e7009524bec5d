#include "table/box.h"

#include <new>

#include "table/packed.h"

namespace once::internal {

inline Box* Box::Make(Heap& heap, const Box& header, std::string_view key) {
  // No block is smaller than a whole header. The text of a narrow box overwrites the rest of it.
  Box* const box = new (heap.Allocate(header.size())) Box(header);
  key.copy(const_cast<char*>(box->text()), key.size());
  return box;
}

Box* Box::New(Heap& heap, std::string_view key, std::string_view value, Type type,
              Millis far_deadline) {
  static_assert(Packed::kMostBytes < 1 << (27 - kNarrowKeyBits));
  Box header;
  const bool narrow =
      type != Type::kString && far_deadline == kNever && key.size() >> kNarrowKeyBits == 0;
  header.sizes_ = key.size() | (narrow ? value.size() << kNarrowKeyBits : 0);
  header.type_ = static_cast<std::uint32_t>(type);
  header.is_narrow_ = narrow;
  header.value_size_ = static_cast<std::uint32_t>(value.size());
  header.far_deadline_ = far_deadline;
  Box* const box = Make(heap, header, key);
  value.copy(const_cast<char*>(box->value().data()), value.size());
  return box;
}

Box* Box::NewIndexed(Heap& heap, std::string_view key, Type type, Millis far_deadline) {
  Box header;
  header.sizes_ = key.size();
  header.type_ = static_cast<std::uint32_t>(type);
  header.is_indexed_ = true;
  const std::size_t padding = -key.size() % alignof(Indexed);
  header.value_size_ = static_cast<std::uint32_t>(padding + sizeof(Indexed));
  header.far_deadline_ = far_deadline;
  Box* const box = Make(heap, header, key);
  new (box->indexed()) Indexed(type);
  return box;
}

Box* Box::Joined(Heap& heap, std::string_view bytes) const {
  Box header = *this;
  header.value_size_ += bytes.size();
  Box* const box = Make(heap, header, key());
  char* const text = const_cast<char*>(box->value().data());
  bytes.copy(text + value().copy(text, value_size_), bytes.size());
  return box;
}

void Box::Delete(Heap& heap, Box* box) {
  if (box->is_indexed_) box->indexed()->Destroy(heap);
  heap.Free(box, box->size());
}

Box* Box::Rescue(Heap& heap, Box* box) {
  if (box->is_indexed_) box->indexed()->Rescue(heap);
  return static_cast<Box*>(heap.Rescue(box, box->size()));
}

}  // namespace once::internal
