// The text of a member such as `Request::key`.

#ifndef ONCE_TEXT_H_
#define ONCE_TEXT_H_

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>
#include <version>

#ifdef __cpp_lib_format
#include <format>
#endif

namespace once {

// A `std::string_view` of its own copy of the bytes, so it may be made from a temporary. Up to
// `kInlineBytes` need no allocation.
class Text : public std::string_view {
 public:
  static constexpr std::size_t kInlineBytes = 104;

  // With `= default`, `Text{}` would clear the whole buffer.
  constexpr Text() noexcept {}
  template <typename Source>
    requires std::convertible_to<const Source&, std::string_view>
  constexpr Text(const Source& text) {  // NOLINT(google-explicit-constructor)
    Assign(text);
  }
  // From a pointer and a size, or from two iterators.
  template <typename First, typename Second>
    requires std::constructible_from<std::string_view, First, Second>
  constexpr Text(First first, Second second) : Text(std::string_view(first, second)) {}

  constexpr Text(const Text& other) : Text(other.view()) {}
  constexpr Text(Text&& other) noexcept : Text() { Take(other); }
  constexpr Text& operator=(Text other) noexcept {
    delete[] std::exchange(heap_, nullptr);
    Take(other);
    return *this;
  }
  constexpr ~Text() { delete[] heap_; }

  // `std::string_view::swap` would leave each `Text` viewing the other's bytes.
  constexpr void swap(Text& other) noexcept { std::swap(*this, other); }

 private:
  constexpr std::string_view& view() { return *this; }
  [[nodiscard]] constexpr const std::string_view& view() const { return *this; }

  // `Assign` and `Take` need `heap_` to be null.
  constexpr void Assign(std::string_view text) {
    // A constant can only view bytes that last as long as the program.
    if (!std::is_constant_evaluated()) {
      if (text.size() > kInlineBytes) heap_ = new char[text.size()];
      char* const bytes = heap_ != nullptr ? heap_ : inline_;
      text = {bytes, text.copy(bytes, text.size())};
    }
    view() = text;
  }
  constexpr void Take(Text& other) {
    if (other.heap_ == nullptr) return Assign(other);
    heap_ = std::exchange(other.heap_, nullptr);
    view() = std::exchange(other.view(), {});
  }

  char* heap_ = nullptr;
  union {
    char unused_ = 0;  // A constant must have a value here.
    char inline_[kInlineBytes];
  };
};

}  // namespace once

#ifdef __cpp_lib_format
template <>
struct std::formatter<once::Text> : std::formatter<std::string_view> {};
#endif

#endif  // ONCE_TEXT_H_
