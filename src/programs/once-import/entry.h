// One key's contents, in a form that is equal on two servers exactly if the contents are.

#ifndef ONCE_PROGRAMS_IMPORT_ENTRY_H_
#define ONCE_PROGRAMS_IMPORT_ENTRY_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "remote/reply.h"

namespace once::importer {

struct Entry {
  enum class Type { kAbsent, kString, kHash, kSet, kSortedSet, kList, kOther };
  // The words that add it: a field and its value, a score and its member, or one word alone.
  using Member = std::pair<std::string, std::string>;
  static constexpr int64_t kNoTtl = -1;

  // From an answer to TYPE.
  static Type TypeNamed(std::string_view name);
  static bool Copyable(Type type) { return type != Type::kAbsent && type != Type::kOther; }
  bool copyable() const { return Copyable(type); }

  // These are for a collection.
  size_t words_per_member() const {
    return type == Type::kHash || type == Type::kSortedSet ? 2 : 1;
  }
  std::string_view add_command() const;
  // Adds the members in a flat array, and returns how many bytes they have.
  size_t AddMembers(const remote::ReplyView& words);
  // Call once all are added. It sorts those that come in no order, and drops a scan's repeats.
  void Settle();

  Type type = Type::kAbsent;
  std::string value;
  std::vector<Member> members;
  int64_t ttl_ms = kNoTtl;
};

}  // namespace once::importer

#endif  // ONCE_PROGRAMS_IMPORT_ENTRY_H_
