// What a server answered.

#ifndef ONCE_REMOTE_REPLY_H_
#define ONCE_REMOTE_REPLY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/status.h"

struct redisReply;  // NOLINT(readability-identifier-naming)

namespace once::remote {

// A reply or a part of one. Asking for what it does not hold gives nothing, so a reply of the wrong
// shape is never read out of bounds.
class ReplyView {
 public:
  explicit ReplyView(const redisReply* reply = nullptr) : reply_(reply) {}

  [[nodiscard]] bool nil() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  // A bulk or simple string.
  [[nodiscard]] std::optional<std::string_view> text() const;
  // Empty unless this is an error.
  [[nodiscard]] std::string_view error() const;
  // An error's first word, such as "MOVED".
  [[nodiscard]] std::string_view error_code() const;

  // An array's elements.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] ReplyView operator[](std::size_t index) const;
  // The value for `name` in a map, which RESP2 sends as an array of names and values.
  [[nodiscard]] ReplyView Field(std::string_view name) const;

  // The error to return when this is not what the caller expected. It leaves out whatever the
  // server quoted, which may be a token or a password.
  [[nodiscard]] absl::Status Unexpected() const;

 private:
  [[nodiscard]] bool Is(int type) const;

  const redisReply* reply_;
};

class Reply : public ReplyView {
 public:
  explicit Reply(redisReply* reply = nullptr) : ReplyView(reply), owned_(reply) {}

 private:
  struct Free {
    void operator()(redisReply* reply) const;
  };

  std::unique_ptr<redisReply, Free> owned_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_REPLY_H_
