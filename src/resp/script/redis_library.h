// The table `redis` that scripts call.

#ifndef ONCE_RESP_SCRIPT_REDIS_LIBRARY_H_
#define ONCE_RESP_SCRIPT_REDIS_LIBRARY_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "resp/command.h"
#include "resp/script/lua.h"

namespace once::resp::script {

class RedisLibrary {
 public:
  // Pushes the table. This object must outlive it.
  void PushTable(lua_State* lua);

  // The next script's commands run as parts of `call`.
  void Begin(const Call& call, bool read_only) {
    call_ = &call;
    read_only_ = read_only;
    protocol_ = Protocol::kResp2;
    written_bytes_ = 0;
  }

  // What redis.setresp chose.
  Protocol protocol() const { return protocol_; }

 private:
  static int CallOrRaise(lua_State* lua);
  static int CallOrReturnError(lua_State* lua);
  static int CheckCommand(lua_State* lua);
  static int SetProtocol(lua_State* lua);

  // Fills args_ from the stack. Returns an error, or nothing.
  std::string_view ReadArguments(lua_State* lua);
  // Why `command` may not run with args_, or nothing.
  std::string_view Objection(const Command* command) const;
  // Runs the command on the stack and pushes its reply. False if that is an error.
  bool RunCommand(lua_State* lua);

  const Call* call_ = nullptr;
  bool read_only_ = false;
  Protocol protocol_ = Protocol::kResp2;
  size_t written_bytes_ = 0;
  // Kept between commands for their capacity.
  std::vector<std::string_view> args_;
  std::string output_;
};

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_REDIS_LIBRARY_H_
