#include "programs/once-import/entry.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iterator>

namespace once::importer {
namespace {

// Versions of Redis write one score in different digits. Adding zero makes -0 into 0.
std::string UsualDigits(const std::string& score) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), std::atof(score.c_str()) + 0.0).ptr};
}

}  // namespace

Entry::Type Entry::TypeNamed(std::string_view name) {
  if (name == "string") return Type::kString;
  if (name == "hash") return Type::kHash;
  if (name == "set") return Type::kSet;
  if (name == "zset") return Type::kSortedSet;
  if (name == "list") return Type::kList;
  return name == "none" ? Type::kAbsent : Type::kOther;
}

std::string_view Entry::add_command() const {
  if (type == Type::kHash) return "HSET";
  if (type == Type::kSet) return "SADD";
  return type == Type::kSortedSet ? "ZADD" : "RPUSH";
}

size_t Entry::AddMembers(const remote::ReplyView& words) {
  size_t bytes = 0;
  for (size_t i = 0; i < words.size(); i += words_per_member()) {
    Member member;
    member.first = words[i].text().value_or("");
    if (words_per_member() == 2) member.second = words[i + 1].text().value_or("");
    if (type == Type::kSortedSet) member = {UsualDigits(member.second), std::move(member.first)};
    bytes += member.first.size() + member.second.size();
    members.push_back(std::move(member));
  }
  return bytes;
}

void Entry::Settle() {
  if (type != Type::kHash && type != Type::kSet) return;
  std::ranges::sort(members, {}, &Member::first);
  members.erase(std::unique(members.begin(), members.end()), members.end());
}

}  // namespace once::importer
