// cjson.encode, cjson.decode and cjson.null, with the defaults and the error texts of Lua CJSON.
// The library itself would allocate and loop outside the script's budget.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/charconv.h"
#include "absl/strings/str_format.h"
#include "resp/script/budget.h"
#include "resp/script/sandbox.h"

namespace once::resp::script {

namespace {

constexpr int kMaxJsonDepth = 1000;

// The bytes that JSON escapes with a letter, and those letters.
constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
constexpr std::string_view kLetters = "\"\\/bfnrt";

void PushJsonNull(lua_State* lua) { lua_pushlightuserdata(lua, nullptr); }

class Encoder {
 public:
  explicit Encoder(lua_State* lua) : lua_(lua), budget_(Budget::Of(lua)) {}

  const std::string& text() const { return text_; }

  // Encodes the value on top of the stack, and pops it.
  void Value(int depth) {
    budget_.CheckRoom(lua_, text_.size());
    switch (lua_type(lua_, -1)) {
      case LUA_TSTRING:
        String(ToView(lua_, -1));
        break;
      case LUA_TNUMBER:
        Number(-1);
        break;
      case LUA_TBOOLEAN:
        text_ += lua_toboolean(lua_, -1) ? "true" : "false";
        break;
      case LUA_TNIL:
      case LUA_TLIGHTUSERDATA:
        text_ += "null";
        break;
      case LUA_TTABLE:
        Table(depth + 1);
        break;
      default:
        Refuse(-1, "type not supported");
    }
    lua_pop(lua_, 1);
  }

 private:
  [[noreturn]] void Refuse(int index, const char* why) {
    Raise(lua_, absl::StrFormat("Cannot serialise %s: %s", luaL_typename(lua_, index), why));
  }

  void String(std::string_view bytes) {
    text_ += '"';
    for (const char c : bytes) {
      const auto byte = static_cast<unsigned char>(c);
      budget_.CheckRoom(lua_, text_.size());
      if (const size_t escape = kEscaped.find(c); escape != std::string_view::npos) {
        text_ += {'\\', kLetters[escape]};
      } else if (byte < 0x20 || byte == 0x7f) {
        absl::StrAppendFormat(&text_, "\\u%04x", byte);
      } else {
        text_ += c;
      }
    }
    text_ += '"';
  }

  void Number(int index) {
    const double number = lua_tonumber(lua_, index);
    if (!std::isfinite(number)) Refuse(index, "must not be NaN or Inf");
    absl::StrAppendFormat(&text_, "%.14g", number);
  }

  void Table(int depth) {
    if (depth > kMaxJsonDepth || !lua_checkstack(lua_, 4)) {
      Raise(lua_, absl::StrFormat("Cannot serialise, excessive nesting (%d)", depth));
    }
    budget_.Check(lua_);
    const int length = ArrayLength();
    if (length == 0) return Object(depth);
    for (int i = 1; i <= length; ++i) {
      text_ += i == 1 ? '[' : ',';
      lua_rawgeti(lua_, -1, i);
      Value(depth);
    }
    text_ += ']';
  }

  // Zero unless every key is a positive integer.
  int ArrayLength() {
    double largest = 0;
    double count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2); ++count) {
      lua_pop(lua_, 1);
      const double key = lua_type(lua_, -1) == LUA_TNUMBER ? lua_tonumber(lua_, -1) : 0;
      if (key < 1 || key != std::floor(key)) {
        lua_pop(lua_, 1);
        return 0;
      }
      largest = std::max(largest, key);
    }
    if (largest > 10 && largest > 2 * count) Refuse(-1, "excessively sparse array");
    return static_cast<int>(largest);
  }

  void Object(int depth) {
    text_ += '{';
    const size_t start = text_.size();
    for (lua_pushnil(lua_); lua_next(lua_, -2);) {
      if (text_.size() > start) text_ += ',';
      if (lua_type(lua_, -2) == LUA_TSTRING) {
        String(ToView(lua_, -2));
      } else if (lua_type(lua_, -2) == LUA_TNUMBER) {
        text_ += '"';
        Number(-2);
        text_ += '"';
      } else {
        Refuse(-2, "table key must be a number or string");
      }
      text_ += ':';
      Value(depth);
    }
    text_ += '}';
  }

  lua_State* const lua_;
  Budget& budget_;
  std::string text_;
};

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

int EncodeJson(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  Encoder encoder(lua);
  encoder.Value(0);
  Push(lua, encoder.text());
  return 1;
}

int DecodeJson(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  Decoder(lua, CheckView(lua, 1)).Document();
  return 1;
}

}  // namespace

void PushJsonLibrary(lua_State* lua) {
  PushJsonNull(lua);
  WrapInTable(lua, "null");
  SetFunctions(lua, {{"encode", EncodeJson}, {"decode", DecodeJson}});
}

}  // namespace once::resp::script
