// The native methods of `once.internal.Native`. No other file uses JNI.

#include <jni.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jni/inbox.h"
#include "jni/operation.h"
#include "jni/wire.h"

namespace once::jni {
namespace {

// What `call` returns, unless it is a reply of up to seven bytes with its size in the eighth.
constexpr jlong kLater = -1;
constexpr jlong kInField = -2;
constexpr jlong kInPlace = -3;

jfieldID reply_field = nullptr;

// Copies of Java's arrays. Pinning an array would stop the garbage collector while a call waits.
class Copies {
 public:
  explicit Copies(JNIEnv& env) : env_(env) {}

  std::string_view Add(jbyteArray array, jsize size) {
    char* bytes = small_.data();
    if (used_ || static_cast<std::size_t>(size) > small_.size()) {
      bytes = large_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
    }
    used_ = true;
    env_.GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(bytes));
    return {bytes, static_cast<std::size_t>(size)};
  }

  std::vector<std::string_view> AddAll(jobjectArray arrays) {
    std::vector<std::string_view> views(arrays != nullptr ? env_.GetArrayLength(arrays) : 0);
    for (jsize i = 0; std::string_view & view : views) {
      auto* const array = static_cast<jbyteArray>(env_.GetObjectArrayElement(arrays, i++));
      view = Add(array, env_.GetArrayLength(array));
      env_.DeleteLocalRef(array);
    }
    return views;
  }

 private:
  JNIEnv& env_;
  bool used_ = false;
  std::vector<std::unique_ptr<char[]>> large_;
  std::array<char, 1024> small_;
};

void CopyInto(JNIEnv& env, jbyteArray array, std::size_t at, std::string_view bytes) {
  env.SetByteArrayRegion(array, static_cast<jsize>(at), static_cast<jsize>(bytes.size()),
                         reinterpret_cast<const jbyte*>(bytes.data()));
}

// Returns `bytes` followed by `suffix`, or null with an `OutOfMemoryError` pending.
jbyteArray ToArray(JNIEnv& env, std::string_view bytes, std::string_view suffix = {}) {
  // The JVM refuses the largest size, as it should any that is larger.
  jbyteArray array = env.NewByteArray(static_cast<jsize>(
      std::min<std::size_t>(bytes.size() + suffix.size(), std::numeric_limits<jsize>::max())));
  if (array == nullptr) return nullptr;
  CopyInto(env, array, 0, bytes);
  if (!suffix.empty()) CopyInto(env, array, bytes.size(), suffix);
  return array;
}

jlong Return(JNIEnv& env, Reply& reply, jobject call, jbyteArray arguments, jint capacity) {
  const std::string_view bytes = reply.bytes();
  if (bytes.size() < sizeof(jlong)) {
    std::uint64_t packed = std::uint64_t{bytes.size()} << 56;
    for (int shift = 0; const char byte : bytes) {
      packed |= std::uint64_t{static_cast<std::uint8_t>(byte)} << std::exchange(shift, shift + 8);
    }
    return static_cast<jlong>(packed);
  }
  if (bytes.size() <= static_cast<std::size_t>(capacity)) {
    CopyInto(env, arguments, 0, bytes);
    reply.MarkReceived();
    return kInPlace;
  }
  if (jbyteArray array = ToArray(env, bytes)) {
    env.SetObjectField(call, reply_field, array);
    reply.MarkReceived();
  }
  return kInField;
}

}  // namespace

extern "C" {

JNIEXPORT void JNICALL Java_once_internal_Native_prepare(JNIEnv* env, jclass, jclass call) {
  reply_field = env->GetFieldID(call, "reply", "[B");
}

JNIEXPORT jlong JNICALL Java_once_internal_Native_find(JNIEnv* env, jclass, jstring name) {
  const char* const ascii = env->GetStringUTFChars(name, nullptr);
  if (ascii == nullptr) return 0;
  const Operation* const operation = Operation::Find(ascii);
  env->ReleaseStringUTFChars(name, ascii);
  return std::bit_cast<jlong>(operation);
}

JNIEXPORT jboolean JNICALL Java_once_internal_Native_isDeferrable(JNIEnv*, jclass, jlong address) {
  return static_cast<jboolean>(std::bit_cast<const Operation*>(address)->start != nullptr);
}

JNIEXPORT jlong JNICALL Java_once_internal_Native_call(JNIEnv* env, jclass, jobject call,
                                                       jlong address, jbyteArray bytes, jint size,
                                                       jint capacity, jobjectArray attachments,
                                                       jlong recipient) {
  const Operation& operation = *std::bit_cast<const Operation*>(address);
  Reply reply;
  try {
    Copies copies(*env);
    const std::string_view copy = copies.Add(bytes, size);
    const std::vector<std::string_view> attached = copies.AddAll(attachments);
    Arguments arguments(copy, attached);
    if (recipient == 0 || operation.start == nullptr) {
      operation.run(arguments, reply);
    } else {
      const Interception interception(recipient, reply);
      operation.start(arguments, recipient);
      if (!interception.happened()) return kLater;
    }
  } catch (...) {
    reply.FailByException();
  }
  return Return(*env, reply, call, bytes, capacity);
}

JNIEXPORT jbyteArray JNICALL Java_once_internal_Native_receive(JNIEnv* env, jclass, jint millis) {
  jbyteArray array = nullptr;
  Receive(std::chrono::milliseconds(millis), [&](Message& message) {
    const auto recipient = std::bit_cast<std::array<char, sizeof(jlong)>>(message.recipient);
    array = ToArray(*env, message.reply.bytes(), {recipient.data(), recipient.size()});
    // A long reply that does not fit the heap must not hold up those behind it.
    if (array == nullptr && message.reply.bytes().size() > 4096) {
      message.reply.Fail(absl::StatusCode::kResourceExhausted, "the Java heap is full");
    }
    if (array != nullptr) message.reply.MarkReceived();
    return array != nullptr;
  });
  return array;
}

JNIEXPORT jbyteArray JNICALL Java_once_internal_Native_take(JNIEnv* env, jclass, jlong address) {
  const std::unique_ptr<Object> text(std::bit_cast<Object*>(address));
  return ToArray(*env, static_cast<Held<std::string>&>(*text).value);
}

JNIEXPORT void JNICALL Java_once_internal_Native_destroy(JNIEnv*, jclass, jlong address) {
  delete std::bit_cast<Object*>(address);
}

}  // extern "C"
}  // namespace once::jni
