// A request's scope and key as one key of `kRequestSpace`, such as "8:user_001:order-7". The number
// is the size of the scope, so no two pairs share a name. Names are written to disk.

#ifndef ONCE_RULES_REQUEST_NAME_H_
#define ONCE_RULES_REQUEST_NAME_H_

#include <optional>
#include <string_view>

#include "base/scratch.h"
#include "once/token.h"

namespace once::internal {

class RequestName {
 public:
  // A key that is a UUID is put in lower case, since a token is accepted in either.
  RequestName(std::string_view scope, std::string_view key);

  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  Scratch scratch_;
  std::string_view text_;
};

struct ScopeAndKey {
  std::string_view scope;
  std::string_view key;
};

// Both are empty if `name` is not a request's.
ScopeAndKey SplitRequestName(std::string_view name);

// The request's key, if that has the form of a token. A store that spreads its entries over
// several servers must keep such a request where it would keep the token.
inline std::optional<Token> TokenOfRequest(std::string_view name) {
  return Token::Parse(SplitRequestName(name).key);
}

}  // namespace once::internal

#endif  // ONCE_RULES_REQUEST_NAME_H_
