#include "resp/script/conversions.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "resp/arguments.h"
#include "resp/floats.h"
#include "resp/script/budget.h"
#include "resp/script/limits.h"

namespace once::resp::script {
namespace {

template <typename Number>
Number Parse(std::string_view text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Out of range, Redis gives what x86 does.
int64_t Truncate(double number) {
  return std::abs(number) < 0x1p63 ? static_cast<int64_t>(number)
                                   : std::numeric_limits<int64_t>::min();
}

std::string_view PushAggregate(lua_State* lua, char type, int count, std::string_view rest) {
  luaL_checkstack(lua, 4, "reply");
  lua_createtable(lua, type == '*' ? count : 0, type == '*' ? 0 : count);
  for (int i = 1; i <= count; ++i) {
    rest = PushReply(lua, rest);
    if (type == '*') {
      lua_rawseti(lua, -2, i);
      continue;
    }
    if (type == '%') {
      rest = PushReply(lua, rest);
    } else {
      lua_pushboolean(lua, true);
    }
    lua_rawset(lua, -3);
  }
  if (type != '*') WrapInTable(lua, type == '%' ? "map" : "set");
  return rest;
}

class ReplyWriter {
 public:
  ReplyWriter(lua_State* lua, Protocol script_protocol, size_t max_size, Reply& reply)
      : lua_(lua), script_protocol_(script_protocol), max_size_(max_size), reply_(reply) {}

  // Writes the value on top of the stack, and pops it.
  void Value(int depth) {
    const int index = lua_gettop(lua_);
    switch (lua_type(lua_, index)) {
      case LUA_TNUMBER:
        reply_.Integer(Truncate(lua_tonumber(lua_, index)));
        break;
      case LUA_TSTRING:
        if (CanGoOn(depth)) reply_.Bulk(ToView(lua_, index));
        break;
      case LUA_TBOOLEAN:
        Boolean(lua_toboolean(lua_, index));
        break;
      case LUA_TTABLE:
        if (CanGoOn(depth) && !Tagged(index, depth)) Array(index, depth);
        break;
      default:
        reply_.Null();
    }
    lua_settop(lua_, index - 1);
  }

 private:
  bool resp3() const { return reply_.protocol() == Protocol::kResp3; }

  // Tables can share their parts, so a small value can have a vast reply.
  bool CanGoOn(int depth) {
    if (depth == 0) return true;
    Budget& budget = Budget::Of(lua_);
    if (depth > kMaxReplyDepth || !lua_checkstack(lua_, 8)) {
      budget.Stop("returned tables nested more than " + std::to_string(kMaxReplyDepth) + " deep");
    } else if (reply_.size() > max_size_) {
      budget.Stop("returned more than a reply may hold");
    }
    return !budget.Exhausted();
  }

  void Boolean(bool truth) {
    if (script_protocol_ == Protocol::kResp2 && !truth) return reply_.Null();
    if (script_protocol_ == Protocol::kResp2 || !resp3()) return reply_.Integer(truth);
    reply_.Raw(truth ? "#t\r\n" : "#f\r\n");
  }

  // Leaves the field on top of the stack if it has that type.
  bool Has(int table, std::string_view field, int type) {
    if (PushRawField(lua_, table, field) == type) return true;
    lua_pop(lua_, 1);
    return false;
  }

  std::string_view TopAsCString() { return lua_tostring(lua_, -1); }

  // Writes a table such as {ok = "OK"}. False if it is not one of those.
  bool Tagged(int table, int depth) {
    if (Has(table, "err", LUA_TSTRING)) {
      const std::string_view error = TopAsCString();
      reply_.Error(error.substr(0, error.find_last_not_of("\r\n") + 1));
    } else if (Has(table, "ok", LUA_TSTRING)) {
      reply_.Status(TopAsCString());
    } else if (Has(table, "double", LUA_TNUMBER)) {
      reply_.Double(lua_tonumber(lua_, -1));
    } else if (Has(table, "big_number", LUA_TSTRING)) {
      BigNumber(std::string(ToView(lua_, -1)));
    } else if (Has(table, "verbatim_string", LUA_TTABLE) && Has(table + 1, "format", LUA_TSTRING) &&
               Has(table + 1, "string", LUA_TSTRING)) {
      std::string format = lua_tostring(lua_, -2);
      format.resize(3, ' ');
      reply_.Verbatim(ToView(lua_, -1), format);
    } else if (const bool map = Has(table, "map", LUA_TTABLE);
               map || Has(table, "set", LUA_TTABLE)) {
      Keys(lua_gettop(lua_), map, depth);
    } else {
      return false;
    }
    return true;
  }

  void BigNumber(std::string text) {
    std::ranges::replace_if(text, [](char c) { return c == '\r' || c == '\n'; }, ' ');
    resp3() ? reply_.Raw(Join({"(", text, "\r\n"})) : reply_.Bulk(text);
  }

  void Keys(int table, bool with_values, int depth) {
    size_t count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, table); lua_pop(lua_, 1)) ++count;
    with_values ? reply_.Map(count) : reply_.Set(count);
    for (lua_pushnil(lua_); !Budget::Of(lua_).stopped() && lua_next(lua_, table);) {
      lua_pushvalue(lua_, -2);
      Value(depth + 1);
      with_values ? Value(depth + 1) : lua_pop(lua_, 1);
    }
  }

  // Up to the first nil.
  void Array(int table, int depth) {
    int count = 0;
    for (bool more = true; more; count += more) {
      lua_rawgeti(lua_, table, count + 1);
      more = !lua_isnil(lua_, -1);
      lua_pop(lua_, 1);
    }
    reply_.Array(static_cast<size_t>(count));
    for (int i = 1; i <= count && !Budget::Of(lua_).stopped(); ++i) {
      lua_rawgeti(lua_, table, i);
      Value(depth + 1);
    }
  }

  lua_State* const lua_;
  const Protocol script_protocol_;
  const size_t max_size_;
  Reply& reply_;
};

}  // namespace

std::string FormatNumber(double number) {
  if (std::isnan(number) && std::signbit(number)) return "-nan";
  return std::string(DoubleText(number == 0 ? 0 : number).view());
}

std::string_view PushReply(lua_State* lua, std::string_view encoded) {
  const char type = encoded[0];
  size_t line_end = 1;
  while (encoded[line_end] != '\r') ++line_end;
  const std::string_view line = encoded.substr(1, line_end - 1);
  const std::string_view rest = encoded.substr(line_end + 2);
  if (type == '+' || type == '-') {
    Push(lua, line);
    WrapInTable(lua, type == '+' ? "ok" : "err");
    return rest;
  }
  if (type == ',') {
    lua_pushnumber(lua, Parse<double>(line));
    WrapInTable(lua, "double");
    return rest;
  }
  // Most numbers are one digit.
  const int64_t number = line.size() == 1 ? line[0] - '0' : Parse<int64_t>(line);
  if (type == ':') {
    lua_pushnumber(lua, static_cast<double>(number));
  } else if (type == '_') {
    lua_pushnil(lua);
  } else if (number < 0) {
    lua_pushboolean(lua, false);
  } else if (type == '$' || type == '=') {
    const std::string_view bytes = rest.substr(0, static_cast<size_t>(number));
    Push(lua, type == '$' ? bytes : bytes.substr(4));
    if (type == '=') {
      WrapInTable(lua, "string");
      Push(lua, bytes.substr(0, 3));
      lua_setfield(lua, -2, "format");
      WrapInTable(lua, "verbatim_string");
    }
    return rest.substr(bytes.size() + 2);
  } else {
    return PushAggregate(lua, type, static_cast<int>(number), rest);
  }
  return rest;
}

void WriteReply(lua_State* lua, Protocol script_protocol, size_t max_size, Reply& reply) {
  ReplyWriter(lua, script_protocol, max_size, reply).Value(0);
}

}  // namespace once::resp::script
