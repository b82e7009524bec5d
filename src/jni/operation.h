// Gives Java a function to call by name, as a `once.internal.Operation`.
//
//   const Operation kErase = Deferrable("keys.erase", [](Store& store, string_view key, auto...
//   done) {
//     return store.keys().Erase(key, std::move(done)...);
//   });
//
// A parameter that is a reference is the object of a handle. The others, and the result, cross as
// jni/wire.h says. An exception becomes an error.

#ifndef ONCE_JNI_OPERATION_H_
#define ONCE_JNI_OPERATION_H_

#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "jni/inbox.h"
#include "jni/wire.h"
#include "once/outcome.h"

namespace once::jni {

// Constructing one makes it known by its name, so it must be a constant at namespace scope.
class Operation {
 public:
  using Run = void (*)(Arguments& in, Reply& out);
  using Start = void (*)(Arguments& in, std::int64_t recipient);

  Operation(std::string_view name, Run run_function, Start start_function) noexcept
      : run(run_function), start(start_function), name_(name), next_(std::exchange(last_, this)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  static const Operation* Find(std::string_view name) {
    const Operation* operation = last_;
    while (operation != nullptr && operation->name_ != name) operation = operation->next_;
    return operation;
  }

  const Run run;      // Blocks until it has the result.
  const Start start;  // Sends the result to the inbox. Null if there is no form with a callback.

 private:
  static constinit inline const Operation* last_ = nullptr;

  std::string_view name_;
  const Operation* next_;
};

template <typename Method>
struct Binding;

template <typename Function, typename Result, typename... Parameters>
struct Binding<Result (Function::*)(Parameters...) const> {
  static auto Invoke(Arguments& in, auto... done) {
    // Braces make the reads go from left to right.
    std::tuple<Parameters...> values{in.Next<Parameters>()...};
    in.ExpectEnd();
    const auto call = [&](Parameters&&... each) {
      return Function()(std::forward<Parameters>(each)..., std::move(done)...);
    };
    return std::apply(call, std::move(values));
  }

  static void Run(Arguments& in, [[maybe_unused]] Reply& out) {
    if constexpr (std::is_void_v<Result>) {
      Invoke(in);
    } else {
      out(Invoke(in));
    }
  }

  static void Start(Arguments& in, std::int64_t recipient) {
    Invoke(in, Callback<Result>([envelope = Envelope(recipient)](Result result) mutable {
             envelope.Send(std::move(result));
           }));
  }
};

// For a lambda whose last parameter, `auto... done`, is either nothing or a callback.
template <typename Function>
Operation Deferrable(std::string_view name, Function) noexcept {
  using Bound = Binding<decltype(&Function::template operator()<>)>;
  return {name, Bound::Run, Bound::Start};
}

// For a lambda that takes no callback.
template <typename Function>
Operation Direct(std::string_view name, Function) noexcept {
  return {name, Binding<decltype(&Function::operator())>::Run, nullptr};
}

}  // namespace once::jni

#endif  // ONCE_JNI_OPERATION_H_
