#include "resp/reply.h"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

#include "resp/floats.h"

namespace once::resp {
namespace {

char* EndLine(char* end) {
  *end++ = '\r';
  *end++ = '\n';
  return end;
}

}  // namespace

void Reply::Double(double number) {
  const DoubleText text(number);
  resp3() ? Line(',', text.view()) : Bulk(text.view());
}

void Reply::Error(std::string_view text) {
  const size_t start = output_.size() + 1;
  Line('-', text);
  error_start_ = start;
  error_size_ = text.size();
}

void Reply::Bulk(std::string_view bytes) {
  if (bytes.size() < 100) {
    // Each append is two calls into libraries, so a short string is put together first.
    char line[sizeof "$99\r\n\r\n" + 99];
    char* end = line;
    *end++ = '$';
    if (bytes.size() > 9) *end++ = static_cast<char>('0' + bytes.size() / 10);
    *end++ = static_cast<char>('0' + bytes.size() % 10);
    end = EndLine(std::ranges::copy(bytes, EndLine(end)).out);
    output_.append(line, static_cast<size_t>(end - line));
    return;
  }
  Count('$', bytes.size());
  // Reserving room for the line end too keeps a large value from being copied twice.
  if (const size_t size = output_.size() + bytes.size() + 2; size > output_.capacity()) {
    output_.reserve(size);
  }
  output_.append(bytes).append("\r\n");
}

void Reply::Bulk(std::string_view bytes, std::shared_ptr<const void> owner) {
  if (owner == nullptr || loan_ == nullptr || lent_bytes_ != 0) return Bulk(bytes);
  Count('$', bytes.size());
  *loan_ = {std::move(owner), bytes, output_.size()};
  lent_bytes_ = bytes.size();
  output_.append("\r\n");
}

void Reply::Truncate(size_t size) {
  if (lent_bytes_ != 0 && size <= loan_->offset) {
    *loan_ = {};
    lent_bytes_ = 0;
  }
  output_.resize(size - lent_bytes_);
  if (error_start_ > output_.size()) error_start_ = error_size_ = 0;
}

void Reply::Verbatim(std::string_view text, std::string_view format) {
  if (!resp3()) return Bulk(text);
  Count('=', format.size() + 1 + text.size());
  output_.append(format).append(":").append(text).append("\r\n");
}

void Reply::Header(char type, int64_t number) {
  if (number >= 0 && number <= 9) {
    // Most numbers are one digit, and a copy of a fixed size needs no call.
    const char line[] = {type, static_cast<char>('0' + number), '\r', '\n'};
    output_.append(line, sizeof line);
    return;
  }
  char line[sizeof ":-9223372036854775808\r\n"] = {type};
  const char* const end = EndLine(std::to_chars(line + 1, std::end(line) - 2, number).ptr);
  output_.append(line, static_cast<size_t>(end - line));
}

void Reply::Line(char type, std::string_view text) {
  output_.push_back(type);
  output_.append(text);
  std::replace_if(
      output_.end() - std::ssize(text), output_.end(),
      [](char c) { return c == '\r' || c == '\n'; }, ' ');
  output_.append("\r\n");
}

}  // namespace once::resp
