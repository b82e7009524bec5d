#include "jni/wire.h"

#include <algorithm>
#include <exception>
#include <new>
#include <system_error>

#include "base/out_of_memory.h"

namespace once::jni {

void Reply::Grow(std::size_t more) {
  const std::size_t capacity = std::max(size_ + more, 2 * capacity_);
  auto grown = std::make_unique_for_overwrite<char[]>(capacity);
  std::memcpy(grown.get(), first(), size_);
  large_ = std::move(grown);
  capacity_ = capacity;
}

void Reply::Give(std::unique_ptr<Object> object) {
  Write(*this, std::bit_cast<std::uint64_t>(objects_.emplace_back(std::move(object)).get()));
}

void Reply::Fail(absl::StatusCode code, std::string_view message) noexcept {
  objects_.clear();
  size_ = 1;
  *first() = static_cast<char>(code == absl::StatusCode::kOk ? absl::StatusCode::kUnknown : code);
  if (internal::WithinMemory([&] { Write(*this, message); })) return;
  size_ = 1;
  Write(*this, std::string_view());
}

void Reply::FailByException() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    Fail(absl::StatusCode::kResourceExhausted, "the system refused native memory");
  } catch (const std::system_error& error) {
    Fail(absl::StatusCode::kResourceExhausted, error.what());
  } catch (const std::invalid_argument& error) {
    Fail(absl::StatusCode::kInvalidArgument, error.what());
  } catch (const std::exception& error) {
    Fail(absl::StatusCode::kInternal, error.what());
  } catch (...) {
    Fail(absl::StatusCode::kInternal, "an unknown C++ exception");
  }
}

}  // namespace once::jni
