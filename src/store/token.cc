#include "once/token.h"

#include "table/uuid.h"

namespace once {

std::optional<Token> Token::Parse(std::string_view text) {
  if (text.size() != internal::kUuidSize) return std::nullopt;
  const internal::UuidReader uuid(text.data(), /*dashed=*/true);
  if (!uuid.valid()) return std::nullopt;
  return Token(std::bit_cast<Bytes>(uuid.bits()));
}

std::string Token::ToString() const {
  std::string text(internal::kUuidSize, '\0');
  internal::WriteUuid(std::bit_cast<internal::Bits>(bytes_), {}, text.data());
  return text;
}

}  // namespace once
