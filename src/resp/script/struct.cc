// struct.pack, unpack and size, with the formats and the errors that Redis has.

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "resp/script/budget.h"
#include "resp/script/sandbox.h"

namespace once::resp::script {
namespace {

// One option of a format.
struct Item {
  bool is_integer() const {
    return std::string_view("bBhHlLTiI").find(letter) != std::string_view::npos;
  }

  char letter;
  size_t size;     // Zero if the value decides it, as for "s" and "c0".
  size_t padding;  // Comes before the value.
};

// Reads the format in the first argument. Like any C string, it ends at a zero byte.
class Format {
 public:
  explicit Format(lua_State* lua)
      : lua_(lua), budget_(Budget::Of(lua)), next_(luaL_checkstring(lua, 1)) {}

  // The next option, for a value that would start at `offset`.
  std::optional<Item> Next(size_t offset) {
    if (*next_ == '\0') return std::nullopt;
    const char letter = Take();
    const size_t size = SizeOf(letter);
    const size_t unit = letter == 'c' ? 1 : std::clamp<size_t>(size, 1, alignment_);
    // For a size such as 3 this aligns to nothing, but stored data depends on the same padding.
    return Item{letter, size, (unit - (offset & (unit - 1))) & (unit - 1)};
  }

  // Applies an option that stands for no value.
  void Apply(char letter) {
    if (letter == '<' || letter == '>') {
      big_endian_ = letter == '>';
    } else if (letter == '!') {
      alignment_ = Number(alignof(double));
      if (!std::has_single_bit(alignment_)) {
        Raise(lua_, absl::StrCat("alignment ", alignment_, " is not a power of 2"));
      }
    } else if (letter != ' ') {
      luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", letter));
    }
  }

  // Bytes past the eighth are zero, even those of a negative number.
  void Append(std::string& bytes, uint64_t bits, size_t size) const {
    bytes.resize(bytes.size() + size);
    char* const start = bytes.data() + bytes.size() - size;
    for (size_t i = 0; i < size; ++i, bits >>= 8) start[Place(i, size)] = static_cast<char>(bits);
  }

  // Ignores the bytes past the eighth.
  uint64_t Read(std::string_view bytes) const {
    uint64_t bits = 0;
    for (size_t i = bytes.size(); i-- > 0;) {
      bits = bits << 8 | static_cast<uint8_t>(bytes[Place(i, bytes.size())]);
    }
    return bits;
  }

 private:
  static constexpr size_t kMostIntegerBytes = 32;

  // Where the byte of the given significance goes.
  size_t Place(size_t byte, size_t size) const { return big_endian_ ? size - 1 - byte : byte; }

  char Take() {
    budget_.Spend(lua_, 1);
    return *next_++;
  }

  size_t Number(size_t otherwise) {
    if (!absl::ascii_isdigit(*next_)) return otherwise;
    size_t number = 0;
    while (absl::ascii_isdigit(*next_)) {
      number = number * 10 + (Take() - '0');
      if (number > INT_MAX) Raise(lua_, "integral size overflow");
    }
    return number;
  }

  size_t SizeOf(char letter) {
    switch (letter) {
      case 'b':
      case 'B':
      case 'x':
        return 1;
      case 'h':
      case 'H':
        return 2;
      case 'f':
        return 4;
      case 'd':
      case 'l':
      case 'L':
      case 'T':
        return 8;
      case 'c':
        return Number(1);
      case 'i':
      case 'I': {
        const size_t size = Number(4);
        if (size <= kMostIntegerBytes) return size;
        Raise(lua_,
              absl::StrCat("integral size ", size, " is larger than limit of ", kMostIntegerBytes));
      }
      default:
        return 0;
    }
  }

  lua_State* const lua_;
  Budget& budget_;
  const char* next_;
  bool big_endian_ = std::endian::native == std::endian::big;
  size_t alignment_ = 1;
};

// A string of any length may stand for a number, so reading it is charged by its length.
double CheckNumber(lua_State* lua, int argument) {
  if (lua_type(lua, argument) == LUA_TSTRING) Budget::Of(lua).Spend(lua, lua_objlen(lua, argument));
  return luaL_checknumber(lua, argument);
}

// C leaves a number outside 64 bits undefined. This gives what Redis does on x86-64.
uint64_t ToBits(double number) {
  if (number >= 0x1p64) return 0;
  if (number >= 0) return static_cast<uint64_t>(number);
  return static_cast<uint64_t>(number >= -0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
}

double ToNumber(const Item& item, uint64_t bits) {
  if (absl::ascii_isupper(item.letter)) return static_cast<double>(bits);
  const size_t unused = item.size == 0 || item.size >= 8 ? 0 : 64 - 8 * item.size;
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

int Pack(lua_State* lua) {
  Format format(lua);
  Budget& budget = Budget::Of(lua);
  lua_pushnil(lua);  // So that a missing value is called nil, as in Redis.
  std::string bytes;
  int argument = 2;
  while (const std::optional<Item> item = format.Next(bytes.size())) {
    budget.CheckRoom(lua, bytes.size());
    bytes.append(item->padding, '\0');
    if (item->is_integer()) {
      format.Append(bytes, ToBits(CheckNumber(lua, argument++)), item->size);
    } else if (item->letter == 'f') {
      const auto number = static_cast<float>(CheckNumber(lua, argument++));
      format.Append(bytes, std::bit_cast<uint32_t>(number), item->size);
    } else if (item->letter == 'd') {
      format.Append(bytes, std::bit_cast<uint64_t>(CheckNumber(lua, argument++)), item->size);
    } else if (item->letter == 'c' || item->letter == 's') {
      std::string_view text = CheckView(lua, argument++);
      // Redis blames the argument after it.
      luaL_argcheck(lua, text.size() >= item->size, argument, "string too short");
      if (item->size > 0) text = text.substr(0, item->size);
      budget.CheckRoom(lua, bytes.size() + text.size());
      budget.Spend(lua, text.size());
      bytes.append(text).append(item->letter == 's' ? 1 : 0, '\0');
    } else if (item->letter == 'x') {
      bytes.push_back('\0');
    } else {
      format.Apply(item->letter);
    }
  }
  Push(lua, bytes);
  return 1;
}

constexpr int kData = 2;  // Among the arguments of unpack. Its results lie above.

// Pops the last result, which "c0" takes as its size. One that is out of range fits no data.
size_t PopSize(lua_State* lua) {
  if (lua_gettop(lua) == kData || !lua_isnumber(lua, -1)) {
    Raise(lua, "format 'c0' needs a previous size");
  }
  const double size = lua_tonumber(lua, -1);
  lua_pop(lua, 1);
  return size > -1 && size <= INT_MAX ? static_cast<size_t>(size) : SIZE_MAX;
}

int Unpack(lua_State* lua) {
  Format format(lua);
  const std::string_view data = CheckView(lua, kData);
  auto offset = static_cast<size_t>(luaL_optinteger(lua, 3, 1));
  luaL_argcheck(lua, offset-- != 0, 3, "offset must be 1 or greater");
  lua_settop(lua, kData);
  const auto take = [&](size_t size) {
    luaL_argcheck(lua, size <= data.size() && offset <= data.size() - size, kData,
                  "data string too short");
    Budget::Of(lua).Spend(lua, size);
    offset += size;
    return data.substr(offset - size, size);
  };
  while (const std::optional<Item> item = format.Next(offset)) {
    offset += item->padding;
    const std::string_view bytes = take(item->size);
    luaL_checkstack(lua, 2, "too many results");
    if (item->is_integer()) {
      lua_pushnumber(lua, ToNumber(*item, format.Read(bytes)));
    } else if (item->letter == 'f') {
      lua_pushnumber(lua, std::bit_cast<float>(static_cast<uint32_t>(format.Read(bytes))));
    } else if (item->letter == 'd') {
      // LuaJIT keeps other types in the bits of NaNs, and lua_pushnumber replaces such a NaN.
      lua_pushnumber(lua, std::bit_cast<double>(format.Read(bytes)));
    } else if (item->letter == 'c') {
      Push(lua, item->size > 0 ? bytes : take(PopSize(lua)));
    } else if (item->letter == 's') {
      const size_t end = data.find('\0', offset);
      if (end == std::string_view::npos) Raise(lua, "unfinished string in data");
      Push(lua, take(end - offset));
      ++offset;
    } else if (item->letter != 'x') {
      format.Apply(item->letter);
    }
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(lua) - kData;
}

int Size(lua_State* lua) {
  Format format(lua);
  size_t size = 0;
  while (const std::optional<Item> item = format.Next(size)) {
    luaL_argcheck(lua, item->letter != 's', 1, "option 's' has no fixed size");
    luaL_argcheck(lua, item->letter != 'c' || item->size > 0, 1, "option 'c0' has no fixed size");
    // Here alone, Redis passes over a letter or a digit that it does not know.
    if (!absl::ascii_isalnum(item->letter)) format.Apply(item->letter);
    size += item->padding + item->size;
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(size));
  return 1;
}

}  // namespace

void PushStructLibrary(lua_State* lua) {
  lua_newtable(lua);
  SetFunctions(lua, {{"pack", Pack}, {"size", Size}, {"unpack", Unpack}});
}

}  // namespace once::resp::script
