#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_format.h"
#include "resp/script/budget.h"
#include "resp/script/json.h"

namespace once::resp::script {
namespace {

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
    static constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
    static constexpr std::string_view kLetters = "\"\\/bfnrt";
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

}  // namespace

int EncodeJson(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  Encoder encoder(lua);
  encoder.Value(0);
  Push(lua, encoder.text());
  return 1;
}

}  // namespace once::resp::script
