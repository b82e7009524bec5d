// EVAL, its variants, and SCRIPT.

#include "resp/script/commands.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "resp/command.h"
#include "resp/script/cache.h"
#include "resp/script/interpreter.h"
#include "resp/unit.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

using script::Cache;
using script::Interpreter;
using script::Script;

constexpr std::string_view kNoSuchScript = "NOSCRIPT No matching script. Please use EVAL.";

Cache& CacheOf(const Call& call) { return *call.worker.service().settings().scripts; }

// Each of the following answers with an error if it returns nothing.

std::shared_ptr<const Script> AddToCache(Call& call, std::string_view source, Cache::Keep keep) {
  auto script = CacheOf(call).Add(source, keep, call.unit.script_time());
  if (script.ok()) return *std::move(script);
  call.reply.Error(std::string(script.status().message()));
  return nullptr;
}

const Interpreter::Function* FunctionFromSource(Call& call, Interpreter& interpreter) {
  if (const auto* function = interpreter.FindBySource(call.args[1])) return function;
  auto script = AddToCache(call, call.args[1], Cache::Keep::kWhileThereIsRoom);
  return script ? &interpreter.Load(std::move(script)) : nullptr;
}

const Interpreter::Function* FunctionFromSha(Call& call, Interpreter& interpreter) {
  if (const auto* function = interpreter.FindBySha(call.args[1])) return function;
  if (auto script = CacheOf(call).Find(call.args[1])) return &interpreter.Load(std::move(script));
  call.reply.Error(kNoSuchScript);
  return nullptr;
}

std::optional<size_t> KeyCount(Call& call) {
  if (!call.keys.empty()) return call.keys.size();  // The command table has read the count.
  const std::optional<int64_t> count = ParseInteger(call.args[2]);
  if (!count) {
    call.reply.Error(kNotAnInteger);
  } else if (*count < 0) {
    call.reply.Error("ERR Number of keys can't be negative");
  } else if (static_cast<size_t>(*count) > call.args.size() - 3) {
    call.reply.Error("ERR Number of keys can't be greater than number of args");
  } else {
    return static_cast<size_t>(*count);
  }
  return std::nullopt;
}

template <auto kFindFunction, bool kReadOnlyCommand>
void EvalWith(Interpreter& interpreter, Call& call) {
  const std::optional<size_t> keys = KeyCount(call);
  if (!keys) return;
  const Interpreter::Function* const function = kFindFunction(call, interpreter);
  if (function == nullptr) return;

  const Script::Access access = function->script->access;
  if (kReadOnlyCommand && access == Script::Access::kWrites) {
    call.reply.Error("ERR Can not execute a script with write flag using *_ro command.");
  } else {
    interpreter.Run(*function, call.args.subspan(3, *keys), call.args.subspan(3 + *keys),
                    kReadOnlyCommand || access == Script::Access::kReads, call);
  }
}

template <auto kFindFunction, bool kReadOnlyCommand>
void Eval(Call& call) {
  // An interpreter that has thrown is unusable, so the worker gets it back only if nothing throws.
  std::shared_ptr<Interpreter> interpreter = std::move(call.worker.interpreter());
  if (interpreter == nullptr) interpreter = std::make_shared<Interpreter>();
  EvalWith<kFindFunction, kReadOnlyCommand>(*interpreter, call);
  if (!interpreter->bloated()) call.worker.interpreter() = std::move(interpreter);
}

template <bool kReadOnlyCommand>
void EvalSha(Call& call) {
  if (call.args[1].size() != script::kShaSize) return call.reply.Error(kNoSuchScript);
  Eval<FunctionFromSha, kReadOnlyCommand>(call);
}

void Load(Call& call) {
  if (const auto script = AddToCache(call, call.args[2], Cache::Keep::kUntilFlushed)) {
    call.reply.Bulk(script->sha);
  }
}

void Exists(Call& call) {
  const Args shas = call.args.subspan(2);
  call.reply.Array(shas.size());
  for (const std::string_view sha : shas) call.reply.Integer(CacheOf(call).Find(sha) != nullptr);
}

void Flush(Call& call) {
  const Args mode = call.args.subspan(2);
  if (mode.size() > 1 || (mode.size() == 1 && !Is(mode[0], "sync") && !Is(mode[0], "async"))) {
    return call.reply.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  }
  // Locking everything first keeps an EXEC from starting again after its scripts are gone.
  if (!call.unit.LockAll()) return;
  CacheOf(call).Flush();
  call.reply.Ok();
}

constexpr Command kSubcommands[] = {
    {"script|exists", -3, kNoScript, kNoKeys, Exists, "Tells which scripts are in the cache."},
    {"script|flush", -2, kNoScript, kNoKeys, Flush, "Empties the script cache."},
    {"script|load", 3, kNoScript, kNoKeys, Load, "Caches a script and returns its SHA-1."},
};

constexpr uint16_t kEval = kNoScript | kCountedKeys;

constexpr Command kCommands[] = {
    {"eval", -3, kEval, kNoKeys, Eval<FunctionFromSource, false>, "Runs a Lua script atomically."},
    {"eval_ro", -3, kEval | kReadOnly, kNoKeys, Eval<FunctionFromSource, true>,
     "Runs a Lua script that may not write."},
    {"evalsha", -3, kEval, kNoKeys, EvalSha<false>, "Runs a cached script atomically."},
    {"evalsha_ro", -3, kEval | kReadOnly, kNoKeys, EvalSha<true>,
     "Runs a cached script that may not write."},
    {"script", -2, 0, kNoKeys, nullptr, "Manages the script cache.", kSubcommands},
};

}  // namespace

std::span<const Command> ScriptCommands() { return kCommands; }

Settings WithScripts(Settings settings) {
  settings.more_commands = kCommands;
  settings.scripts = std::make_shared<Cache>();
  return settings;
}

}  // namespace once::resp
