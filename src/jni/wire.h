// How arguments and results cross between Java and C++: as bytes, which `once.internal.Call` writes
// and `once.internal.Reply` reads. Numbers are little-endian.
//
// A type crosses once it has an overload of `Read(Arguments&, T&)` or `Write(Reply&, T)` in this
// namespace. Neither side needs JNI's string functions, whose bytes are not UTF-8.

#ifndef ONCE_JNI_WIRE_H_
#define ONCE_JNI_WIRE_H_

#include <array>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/outcome.h"
#include "once/text.h"

namespace once::jni {

static_assert(std::endian::native == std::endian::little);

inline std::string_view MessageOf(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// What a `once.internal.Handle` owns.
struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
};

template <typename T>
struct Held final : Object {
  template <typename... Parts>
  explicit Held(Parts&&... parts) : value(std::forward<Parts>(parts)...) {}

  T value;
};

// Makes a `T` for Java to own. Java reads its address with `Reply.number`.
template <typename T, typename... Parts>
std::unique_ptr<Object> Hold(Parts&&... parts) {
  return std::make_unique<Held<T>>(std::forward<Parts>(parts)...);
}

// The arguments of one call. The views that it gives last until the call returns.
class Arguments {
 public:
  // Long texts come as `attachments`, which spares them a copy.
  Arguments(std::string_view bytes, std::span<const std::string_view> attachments)
      : bytes_(bytes), attachments_(attachments) {}

  // Reads into each of `values` in turn.
  template <typename... T>
  void operator()(T&... values) {
    (Read(*this, values), ...);
  }

  // For a setting that Java may leave at its default.
  template <typename... T>
  void Override(T&... values) {
    ((Next<bool>() ? Read(*this, values) : void()), ...);
  }

  // Reads a value, or for a reference, the object of a handle.
  template <typename T>
  T Next() {
    if constexpr (std::is_reference_v<T>) {
      using Expected = Held<std::remove_cvref_t<T>>;
      auto* const object = std::bit_cast<Object*>(Next<std::uint64_t>());
      Expect(typeid(*object) == typeid(Expected));
      return static_cast<Expected*>(object)->value;
    } else {
      T value{};
      Read(*this, value);
      return value;
    }
  }

  std::string_view Take(std::size_t size) {
    Expect(size <= bytes_.size());
    const std::string_view taken(bytes_.data(), size);
    bytes_.remove_prefix(size);
    return taken;
  }
  std::string_view Attachment(std::size_t index) const {
    Expect(index < attachments_.size());
    return attachments_[index];
  }
  void ExpectEnd() const { Expect(bytes_.empty()); }

 private:
  static void Expect(bool holds) {
    if (!holds) throw std::logic_error("Java and C++ disagree on the arguments of a call");
  }

  std::string_view bytes_;
  std::span<const std::string_view> attachments_;
};

// The result of one call: a status code, and then either the values or the error's message.
class Reply {
 public:
  Reply() { small_[0] = 0; }

  // Writes each of `values` in turn.
  template <typename... T>
  void operator()(T&&... values) {
    (Write(*this, std::forward<T>(values)), ...);
  }

  void Append(const void* data, std::size_t size) {
    if (size > capacity_ - size_) Grow(size);
    if (size > 0) std::memcpy(first() + size_, data, size);
    size_ += size;
  }

  // Appends the address of `object`, which is destroyed with this reply unless Java receives it.
  void Give(std::unique_ptr<Object> object);
  void MarkReceived() {
    for (std::unique_ptr<Object>& object : objects_) static_cast<void>(object.release());
  }

  // Makes the call throw in Java. Write nothing after it.
  void Fail(const absl::Status& failure) { Fail(failure.code(), MessageOf(failure)); }
  void Fail(absl::StatusCode code, std::string_view message) noexcept;
  // The same for the exception that is being handled.
  void FailByException() noexcept;

  [[nodiscard]] std::string_view bytes() { return {first(), size_}; }

 private:
  char* first() { return large_ != nullptr ? large_.get() : small_.data(); }
  void Grow(std::size_t more);

  std::array<char, 256> small_;
  std::unique_ptr<char[]> large_;
  std::size_t size_ = 1;
  std::size_t capacity_ = small_.size();
  absl::InlinedVector<std::unique_ptr<Object>, 1> objects_;
};

inline void Write(Reply& out, std::unique_ptr<Object> object) { out.Give(std::move(object)); }

// A `bool` is one byte, and any other integer or enumeration is eight.
template <typename T>
concept Number = (std::integral<T> || std::is_enum_v<T>) && !std::same_as<T, bool>;

inline void Read(Arguments& in, bool& value) { value = in.Take(1)[0] != 0; }
void Write(Reply& out, std::same_as<bool> auto value) { out.Append(&value, 1); }

template <Number T>
void Read(Arguments& in, T& value) {
  std::int64_t number = 0;
  std::memcpy(&number, in.Take(sizeof number).data(), sizeof number);
  value = static_cast<T>(number);
}
void Write(Reply& out, Number auto value) {
  const auto number = static_cast<std::int64_t>(value);
  out.Append(&number, sizeof number);
}

inline void Read(Arguments& in, std::chrono::milliseconds& value) {
  value = std::chrono::milliseconds(in.Next<std::int64_t>());
}
inline void Write(Reply& out, std::chrono::microseconds value) { out(value.count()); }
inline void Write(Reply& out, std::chrono::milliseconds value) { out(value.count()); }

// A text is its size and its bytes. A negative size is the complement of an attachment's index.
inline void Read(Arguments& in, std::string_view& value) {
  const auto size = in.Next<std::int64_t>();
  value = size >= 0 ? in.Take(size) : in.Attachment(~size);
}
inline void Read(Arguments& in, std::string& value) { value = in.Next<std::string_view>(); }
inline void Read(Arguments& in, Text& value) { value = in.Next<std::string_view>(); }

// In a reply, a negative size is followed by the address of a `std::string`, which Java copies
// once.
inline constexpr std::size_t kMostInlineBytes = 2048;
inline void Write(Reply& out, std::string_view value) {
  if (value.size() > kMostInlineBytes) return out(-1, Hold<std::string>(value));
  out(value.size());
  out.Append(value.data(), value.size());
}
inline void Write(Reply& out, const std::string& value) { out(std::string_view(value)); }
inline void Write(Reply& out, std::string&& value) {
  value.size() > kMostInlineBytes ? out(-1, Hold<std::string>(std::move(value))) : out(value);
}

template <typename T>
void Read(Arguments& in, std::optional<T>& value) {
  if (in.Next<bool>()) Read(in, value.emplace());
}
template <typename T>
void Write(Reply& out, const std::optional<T>& value) {
  out(value.has_value());
  if (value) out(*value);
}
template <typename T>
void Write(Reply& out, std::optional<T>&& value) {
  out(value.has_value());
  if (value) out(*std::move(value));
}

template <typename T>
void Read(Arguments& in, std::vector<T>& values) {
  values.resize(in.Next<std::size_t>());
  for (T& value : values) in(value);
}
template <typename T>
void Write(Reply& out, const std::vector<T>& values) {
  out(values.size());
  for (const T& value : values) out(value);
}

template <typename First, typename Second>
void Read(Arguments& in, std::pair<First, Second>& value) {
  in(value.first, value.second);
}
template <typename First, typename Second>
void Write(Reply& out, const std::pair<First, Second>& value) {
  out(value.first, value.second);
}

// A status that Java gets as a value, through `Reply.cause`.
struct Cause {
  const absl::Status& status;
};
inline void Write(Reply& out, Cause cause) { out(cause.status.code(), MessageOf(cause.status)); }

// The rest are whole results, whose errors Java throws.

inline void Write(Reply& out, const absl::Status& status) {
  if (!status.ok()) out.Fail(status);
}
template <typename T>
void Write(Reply& out, absl::StatusOr<T> result) {
  result.ok() ? out(*std::move(result)) : out.Fail(result.status());
}
inline void Write(Reply& out, const Outcome& outcome) {
  outcome.error() ? out.Fail(outcome.status()) : out(outcome.won());
}
template <typename T>
void Write(Reply& out, OutcomeOf<T> outcome) {
  out(static_cast<const Outcome&>(outcome));
  if (outcome.won()) out(std::move(outcome).value());
}

}  // namespace once::jni

#endif  // ONCE_JNI_WIRE_H_
