#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/charconv.h"
#include "absl/strings/str_format.h"
#include "resp/script/budget.h"
#include "resp/script/json.h"

namespace once::resp::script {
namespace {

// Tokens go by the names that error messages give them.
using Token = std::string_view;
constexpr Token kObjectBegin = "T_OBJ_BEGIN";
constexpr Token kObjectEnd = "T_OBJ_END";
constexpr Token kArrayBegin = "T_ARR_BEGIN";
constexpr Token kArrayEnd = "T_ARR_END";
constexpr Token kColon = "T_COLON";
constexpr Token kComma = "T_COMMA";
constexpr Token kEnd = "T_END";
// Reading one of these pushes its value.
constexpr Token kString = "T_STRING";
constexpr Token kNumber = "T_NUMBER";
constexpr Token kBoolean = "T_BOOLEAN";
constexpr Token kNull = "T_NULL";

void AppendUtf8(uint32_t code, std::string& text) {
  static constexpr uint32_t kLeadingBits[] = {0x00, 0xC0, 0xE0, 0xF0};
  int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(kLeadingBits[trailing] | code >> (6 * trailing));
  while (trailing-- > 0) text += static_cast<char>(0x80 | (code >> (6 * trailing) & 0x3F));
}

class Decoder {
 public:
  Decoder(lua_State* lua, std::string_view text)
      : lua_(lua), budget_(Budget::Of(lua)), text_(text) {}

  // Pushes the value.
  void Document() {
    Value(Next(), 0);
    Expect(Next(), kEnd, "the end");
  }

 private:
  void Expect(Token found, Token wanted, const char* description) {
    if (found != wanted) Unexpected(found, description);
  }

  [[noreturn]] void Unexpected(Token found, const char* description) {
    Raise(lua_, absl::StrFormat("Expected %s but found %s at character %d", description,
                                std::string(found), token_start_ + 1));
  }

  void Value(Token token, int depth) {
    if (token == kString || token == kNumber || token == kBoolean || token == kNull) return;
    if (token != kObjectBegin && token != kArrayBegin) Unexpected(token, "value");
    if (++depth > kMaxJsonDepth || !lua_checkstack(lua_, 4)) {
      Raise(lua_, absl::StrFormat("Found too many nested data structures (%d) at character %d",
                                  depth, at_));
    }
    lua_newtable(lua_);
    token == kObjectBegin ? Members(depth) : Elements(depth);
  }

  void Members(int depth) {
    Token token = Next();
    if (token == kObjectEnd) return;
    for (;; token = Next()) {
      Expect(token, kString, "object key string");
      Expect(Next(), kColon, "colon");
      Value(Next(), depth);
      lua_rawset(lua_, -3);
      if ((token = Next()) == kObjectEnd) return;
      Expect(token, kComma, "comma or object end");
    }
  }

  void Elements(int depth) {
    Token token = Next();
    if (token == kArrayEnd) return;
    for (int index = 1;; ++index, token = Next()) {
      Value(token, depth);
      lua_rawseti(lua_, -2, index);
      if ((token = Next()) == kArrayEnd) return;
      Expect(token, kComma, "comma or array end");
    }
  }

  // For bad text, the token is a description of the fault.
  Token Next() {
    static constexpr std::string_view kMarks = "{}[]:,";
    static constexpr Token kMarkTokens[] = {kObjectBegin, kObjectEnd, kArrayBegin,
                                            kArrayEnd,    kColon,     kComma};
    budget_.Spend(lua_, 1 + at_ - token_start_);
    token_start_ = at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    if (at_ == text_.size()) return kEnd;
    if (const size_t mark = kMarks.find(text_[at_]); mark != std::string_view::npos) {
      ++at_;
      return kMarkTokens[mark];
    }
    if (Skip("\"")) return String();
    if (const bool truth = Skip("true"); truth || Skip("false")) {
      lua_pushboolean(lua_, truth);
      return kBoolean;
    }
    if (Skip("null")) {
      PushJsonNull(lua_);
      return kNull;
    }
    return Number();
  }

  bool Skip(std::string_view word) {
    const bool found = text_.substr(at_).starts_with(word);
    if (found) at_ += word.size();
    return found;
  }

  // Like Lua CJSON, it takes what strtod does: a plus sign, hexadecimal, inf and nan.
  Token Number() {
    if (Skip(".")) return "invalid token";
    if (Skip("+-")) return "invalid number";
    const bool has_sign = Skip("+") || text_[at_] == '-';
    double number = 0;
    const auto [end, error] =
        absl::from_chars(text_.data() + at_, text_.data() + text_.size(), number);
    if (error == std::errc::invalid_argument) return has_sign ? "invalid number" : "invalid token";
    if (error == std::errc::result_out_of_range && std::abs(number) > 1) number *= HUGE_VAL;
    at_ = static_cast<size_t>(end - text_.data());
    lua_pushnumber(lua_, number);
    return kNumber;
  }

  Token String() {
    static constexpr std::string_view kLetters = "\"\\/bfnrt";
    static constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
    std::string bytes;
    const size_t start = token_start_;
    for (token_start_ = at_; !Skip("\""); token_start_ = at_) {
      budget_.Spend(lua_, 1);
      if (at_ == text_.size() || text_[at_] == '\0') return "unexpected end of string";
      if (text_.substr(at_).starts_with("\\u")) {
        const std::optional<uint32_t> code = CodePoint();
        if (!code) return "invalid unicode escape code";
        AppendUtf8(*code, bytes);
      } else if (Skip("\\")) {
        const size_t escape = at_ < text_.size() ? kLetters.find(text_[at_++]) : kLetters.size();
        if (escape >= kLetters.size()) return "invalid escape code";
        bytes += kEscaped[escape];
      } else {
        bytes += text_[at_++];
      }
    }
    token_start_ = start;
    Push(lua_, bytes);
    return kString;
  }

  std::optional<uint32_t> CodePoint() {
    const std::optional<uint32_t> high = CodeUnit();
    if (!high || (*high & 0xF800) != 0xD800) return high;
    const std::optional<uint32_t> low = CodeUnit();
    if (*high >= 0xDC00 || !low || (*low & 0xFC00) != 0xDC00) return std::nullopt;
    return 0x10000 + ((*high & 0x3FF) << 10 | (*low & 0x3FF));
  }

  std::optional<uint32_t> CodeUnit() {
    if (!Skip("\\u") || at_ + 4 > text_.size()) return std::nullopt;
    const char* const digits = text_.data() + at_;
    at_ += 4;
    uint32_t unit = 0;
    if (std::from_chars(digits, digits + 4, unit, 16).ptr != digits + 4) return std::nullopt;
    return unit;
  }

  lua_State* const lua_;
  Budget& budget_;
  const std::string_view text_;
  size_t at_ = 0;
  size_t token_start_ = 0;
};

}  // namespace

int DecodeJson(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  Decoder(lua, CheckView(lua, 1)).Document();
  return 1;
}

}  // namespace once::resp::script
