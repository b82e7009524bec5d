#include "once/token.h"

#include "table/uuid.h"

namespace once {

std::optional<Token> Token::Parse(std::string_view text) {
  const std::optional<internal::Bits> bits = internal::ReadDashedUuid(text);
  if (!bits) return std::nullopt;
  return Token(std::bit_cast<Bytes>(*bits));
}

std::string Token::ToString() const {
  std::string text(internal::kUuidSize, '\0');
  internal::WriteUuid(std::bit_cast<internal::Bits>(bytes_), {}, text.data());
  return text;
}

}  // namespace once
