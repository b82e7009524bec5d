// Writes replies in RESP2 or RESP3.

#ifndef ONCE_RESP_REPLY_H_
#define ONCE_RESP_REPLY_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace once::resp {

// The reply to a command that has had no effect, because an allocation failed.
inline constexpr std::string_view kOutOfMemory = "OOM the server could not allocate memory";

enum class Protocol : uint8_t { kResp2 = 2, kResp3 = 3 };

// A large value that is sent from where the store has it. It belongs at `offset` in the output.
struct Loan {
  std::shared_ptr<const void> owner;  // Null if there is none.
  std::string_view bytes;
  size_t offset = 0;
};

// Appends to a buffer that the caller owns. A type that RESP2 lacks is written as Redis writes it
// there. No text can break the framing: line breaks in a status or an error become spaces.
//
//   reply.Array(2);
//   reply.Bulk("running");
//   reply.Integer(ms_left);
class Reply {
 public:
  // Given an empty `loan`, the reply may use it for one value.
  Reply(std::string& output, Protocol protocol, Loan* loan = nullptr)
      : output_(output), protocol_(protocol), loan_(loan) {}

  Protocol protocol() const { return protocol_; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }

  void Ok() { output_.append("+OK\r\n"); }
  void Status(std::string_view text) { Line('+', text); }
  // `text` starts with its code, as in "ERR syntax error".
  void Error(std::string_view text);
  void Integer(int64_t number) { Header(':', number); }
  void Double(double number);
  void Bulk(std::string_view bytes);
  // With an `owner` that keeps the bytes alive, this may lend them instead of copying them.
  void Bulk(std::string_view bytes, std::shared_ptr<const void> owner);
  void BulkOrNull(std::optional<std::string_view> bytes) { bytes ? Bulk(*bytes) : Null(); }
  void Null() { output_.append(resp3() ? "_\r\n" : "$-1\r\n"); }
  void NullArray() { output_.append(resp3() ? "_\r\n" : "*-1\r\n"); }
  // Text for people to read. `format` has three letters.
  void Verbatim(std::string_view text, std::string_view format = "txt");

  // Each of these is followed by its elements.
  void Array(size_t elements) { Count('*', elements); }
  void Map(size_t pairs) { resp3() ? Count('%', pairs) : Array(2 * pairs); }
  void Set(size_t elements) { Count(resp3() ? '~' : '*', elements); }
  void Push(size_t elements) { Count(resp3() ? '>' : '*', elements); }

  // Appends bytes that are RESP already.
  void Raw(std::string_view encoded) { output_.append(encoded); }

  // The text of the latest error, until it is taken or truncated. The view lasts until a write.
  bool has_error() const { return error_size_ != 0; }
  std::string_view error() const { return {output_.data() + error_start_, error_size_}; }
  std::string_view TakeError() {
    return {output_.data() + error_start_, std::exchange(error_size_, 0)};
  }

  // Truncate(size()) later takes back what was written in between.
  size_t size() const { return output_.size() + lent_bytes_; }
  void Truncate(size_t size);

 private:
  bool resp3() const { return protocol_ == Protocol::kResp3; }
  void Count(char type, size_t count) { Header(type, static_cast<int64_t>(count)); }
  void Header(char type, int64_t number);
  void Line(char type, std::string_view text);

  std::string& output_;
  Protocol protocol_;
  Loan* loan_;
  size_t lent_bytes_ = 0;
  size_t error_start_ = 0;
  size_t error_size_ = 0;
};

// Empties a vector or a string, and keeps its memory unless that is more than `kept_bytes`.
template <typename Buffer>
void ClearForReuse(Buffer& buffer, size_t kept_bytes) {
  buffer.clear();
  if (buffer.capacity() * sizeof(typename Buffer::value_type) > kept_bytes) buffer.shrink_to_fit();
}

}  // namespace once::resp

#endif  // ONCE_RESP_REPLY_H_
