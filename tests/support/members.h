// Members for collections of any type, and a list's operations on a plain map of them.

#ifndef ONCE_TESTS_SUPPORT_MEMBERS_H_
#define ONCE_TESTS_SUPPORT_MEMBERS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "table/member.h"

namespace once::internal {

inline constexpr std::array kCollectionTypes = {Type::kHash, Type::kSet, Type::kSortedSet,
                                                Type::kList};

// From names to values, as in table/member.h.
using Members = std::map<std::string, std::string>;

// A member whose name `number` decides, and whose value `text` decides.
inline std::pair<std::string, std::string> MemberNumber(Type type, std::uint64_t number,
                                                        std::string_view text) {
  std::string name = std::to_string(number);
  if (type == Type::kSet) return {name, ""};
  if (type == Type::kHash) return {name, std::string(text)};
  if (type == Type::kList) {
    return {std::string(Word(static_cast<std::int64_t>(number)).view()), std::string(text)};
  }
  const auto score = static_cast<double>(std::hash<std::string_view>()(text) % 100) / 4;
  return {name, std::string(Word(score).view())};
}

// From front to back.
inline std::vector<std::int64_t> PositionsIn(const Members& list) {
  std::vector<std::int64_t> positions;
  for (const auto& [name, value] : list) positions.push_back(Member{name, value}.position());
  std::ranges::sort(positions);
  return positions;
}

// For a sorted set or a list.
inline std::vector<std::string> NamesInOrder(const Members& members, Type type) {
  std::vector<std::string> names;
  for (const auto& [name, value] : members) names.push_back(name);
  std::ranges::sort(names, {}, [&](const std::string& name) {
    const Member member{name, members.at(name)};
    return std::pair(type == Type::kList ? static_cast<double>(member.position()) : member.score(),
                     std::string_view(name));
  });
  return names;
}

inline void PushTo(Members& list, End end, std::string_view element) {
  const std::vector<std::int64_t> positions = PositionsIn(list);
  const std::int64_t position = list.empty()         ? 0
                                : end == End::kFront ? positions.front() - 1
                                                     : positions.back() + 1;
  list.emplace(Word(position).view(), element);
}

inline void PopFrom(Members& list, End end) {
  const std::vector<std::int64_t> positions = PositionsIn(list);
  list.erase(std::string(Word(end == End::kFront ? positions.front() : positions.back()).view()));
}

}  // namespace once::internal

#endif  // ONCE_TESTS_SUPPORT_MEMBERS_H_
