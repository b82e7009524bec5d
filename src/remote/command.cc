#include "remote/command.h"

#include <openssl/sha.h>

#include <array>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "remote/text.h"

namespace once::remote {

Script::Script(std::string text) : source(std::move(text)) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(source.data()), source.size(), digest.data());
  sha1 = absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

Command::Command(Access access, ClusterSlot slot, std::string_view name)
    : access_(access), slot_(slot), name_(name) {
  words_.reserve(kUsualWordsBytes);
}

Command::Command(Access access, ClusterSlot slot, const Script& script, std::size_t keys)
    : Command(access, slot, "EVALSHA") {
  script_ = &script;
  Add(static_cast<std::int64_t>(keys));
}

Command& Command::Add(std::string_view word) {
  AppendWord(words_, word);
  ++word_count_;
  return *this;
}

Command& Command::Add(std::int64_t number) {
  const absl::AlphaNum digits(number);
  return Add(std::string_view(digits.data(), digits.size()));
}

void Command::QueueOn(Connection& connection) const {
  if (script_ == nullptr) {
    connection.Queue({name_}, words_, word_count_);
  } else if (with_source) {
    connection.Queue({"EVAL", script_->source}, words_, word_count_);
  } else {
    connection.Queue({name_, script_->sha1}, words_, word_count_);
  }
}

std::string_view Command::key() const {
  std::string_view words = words_;
  const auto take_word = [&words] {  // From "$<size>\r\n<word>\r\n".
    const std::size_t end = words.find('\r');
    const std::size_t size = ParseNumber<std::size_t>(words.substr(1, end - 1)).value_or(0);
    const std::string_view word = words.substr(end + 2, size);
    words.remove_prefix(end + size + 4);
    return word;
  };
  if (script_ != nullptr) take_word();  // How many keys there are.
  return take_word();
}

bool Command::wrote() const {
  return writes() && reply.ok() && (reply->text() || reply->integer().value_or(0) != 0);
}

}  // namespace once::remote
