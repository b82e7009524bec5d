// Runs scripts on one thread.

#ifndef ONCE_RESP_SCRIPT_INTERPRETER_H_
#define ONCE_RESP_SCRIPT_INTERPRETER_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/hash/hash.h"
#include "resp/command.h"
#include "resp/script/budget.h"
#include "resp/script/cache.h"
#include "resp/script/lua.h"
#include "resp/script/redis_library.h"
#include "resp/script/sandbox.h"

namespace once::resp::script {

// A Lua state with the scripts that it has run. It never unloads one: its owner replaces it whole.
// The owner must also do so when any method has thrown std::bad_alloc.
class Interpreter {
 public:
  struct Function {
    std::shared_ptr<const Script> script;
    int reference;
  };

  Interpreter();

  // Null unless the script is loaded here and is still in the cache. Valid until the next Load.
  const Function* FindBySha(std::string_view sha) const { return Find(by_sha_, sha); }
  const Function* FindBySource(std::string_view source) const { return Find(by_source_, source); }
  // Clients that put values in a script's text never send it twice. So a script's first load, on
  // whichever thread, lasts only until the next Load, and the two above do not find it.
  const Function& Load(std::shared_ptr<const Script> script);

  // Runs the function as a part of `call`, and writes its reply. Aborts the unit at a limit.
  void Run(const Function& function, Args keys, Args arguments, bool read_only, Call& call);

  // Whether it holds so much memory that a new one should take its place.
  bool bloated() const;

 private:
  // Abseil's maps cannot even be destroyed once they have failed to grow.
  using Index = std::unordered_map<std::string_view, Function, absl::Hash<std::string_view>>;

  static const Function* Find(const Index& index, std::string_view name);
  static int NoteErrorLine(lua_State* lua);
  // Sets the globals for job_, and gives its function.
  static int Prepare(lua_State* lua);
  // Replies with its argument, which is what job_ returned or raised.
  static int WriteResult(lua_State* lua);
  // Pops the error.
  std::string DescribeError(const Script& script);

  Random random_;
  RedisLibrary redis_;
  const LuaPtr lua_ = NewLua();
  Budget budget_{lua_.get()};
  // The keys point into the scripts.
  Index by_sha_;
  Index by_source_;
  size_t loaded_bytes_ = 0;
  Function newcomer_{};  // The last script that was loaded for the first time.
  int error_line_ = 0;

  // The current run.
  struct {
    const Function* function = nullptr;
    Args keys;
    Args arguments;
    const Call* call = nullptr;
    bool failed = false;
  } job_;
  // References to what every run needs.
  int redis_table_ = 0;
  int write_result_ = 0;
  int redis_name_ = 0;
  int keys_name_ = 0;
  int argv_name_ = 0;
};

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_INTERPRETER_H_
