#include "jni/wire.h"

#include <exception>
#include <new>
#include <system_error>

#include "base/out_of_memory.h"

namespace once::jni {

void Reply::Fail(absl::StatusCode code, std::string_view message) noexcept {
  bytes_.resize(1);
  bytes_[0] = static_cast<char>(code == absl::StatusCode::kOk ? absl::StatusCode::kUnknown : code);
  if (internal::WithinMemory([&] { Write(*this, message); })) return;
  bytes_.resize(1);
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
