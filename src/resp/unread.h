// A connection's input that has not run yet. It holds no memory while it is empty.

#ifndef ONCE_RESP_UNREAD_H_
#define ONCE_RESP_UNREAD_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace once::resp {

class Unread {
 public:
  std::string_view bytes() const { return {memory_.get() + start_, end_ - start_}; }
  size_t capacity() const { return capacity_; }
  // What follows the bytes. Appending the start of it copies nothing.
  std::span<char> room() { return {memory_.get() + end_, capacity_ - end_}; }

  void Append(std::string_view input);
  void DropFront(size_t size);
  // Makes room for `size` bytes in all, which saves doubling up to it.
  void Expect(size_t size);

 private:
  void MoveTo(size_t capacity);

  std::unique_ptr<char[]> memory_;
  size_t start_ = 0;
  size_t end_ = 0;
  size_t capacity_ = 0;
};

}  // namespace once::resp

#endif  // ONCE_RESP_UNREAD_H_
