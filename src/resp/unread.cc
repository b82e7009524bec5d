#include "resp/unread.h"

#include <algorithm>
#include <utility>

namespace once::resp {

void Unread::Append(std::string_view input) {
  if (input.size() > room().size()) {
    MoveTo(bytes().size() + std::max(bytes().size(), input.size()));
  }
  if (input.data() != room().data()) input.copy(room().data(), input.size());
  end_ += input.size();
}

void Unread::DropFront(size_t size) {
  start_ += size;
  if (start_ == end_) *this = {};
}

void Unread::Expect(size_t size) {
  if (start_ + size <= capacity_) return;
  // Growing by at least half keeps the moves linear over many long words.
  MoveTo(std::max(size, bytes().size() * 3 / 2));
}

void Unread::MoveTo(size_t capacity) {
  auto memory = std::make_unique_for_overwrite<char[]>(capacity);
  end_ = bytes().copy(memory.get(), capacity);
  start_ = 0;
  memory_ = std::move(memory);
  capacity_ = capacity;
}

}  // namespace once::resp
