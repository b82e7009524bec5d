#include "rules/request_name.h"

#include <charconv>
#include <cstddef>

#include "base/uuid.h"

namespace once::internal {

RequestName::RequestName(std::string_view scope, std::string_view key) {
  constexpr std::size_t kMostDigits = 20;
  char* const begin = scratch_.Reserve(kMostDigits + scope.size() + key.size() + 2);
  char* end = std::to_chars(begin, begin + kMostDigits, scope.size()).ptr;
  *end++ = ':';
  end = CopyTo(end, scope);
  *end++ = ':';
  CopyTo(end, key);
  if (key.size() == kUuidSize) {
    const UuidReader uuid(key.data(), true);
    if (uuid.has_upper() && uuid.valid()) WriteUuid(uuid.bits(), {.dashed = true}, end);
  }
  text_ = {begin, end + key.size()};
}

ScopeAndKey SplitRequestName(std::string_view name) {
  std::size_t size = 0;
  const char* const colon = std::from_chars(name.data(), name.data() + name.size(), size).ptr;
  const std::string_view rest(colon, name.data() + name.size());
  if (rest.size() < 2 || size > rest.size() - 2) return {};
  return {.scope = rest.substr(1, size), .key = rest.substr(size + 2)};
}

}  // namespace once::internal
