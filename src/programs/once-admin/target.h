// The store that the command line names, and the ways to reach it.

#ifndef ONCE_PROGRAMS_ONCE_ADMIN_TARGET_H_
#define ONCE_PROGRAMS_ONCE_ADMIN_TARGET_H_

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "once/store.h"
#include "programs/once-admin/arguments.h"
#include "remote/connection.h"
#include "remote/reply.h"

namespace once::admin {

// Every function here throws `Failure` when it fails.

// The folder of a command that works on files. A URL is a failure.
std::filesystem::path FolderOf(const Arguments& arguments);
// Files that another user made in the folder would keep its owner from opening the store.
void RequireOwnership(const std::filesystem::path& folder);

// A server, or a folder. If nobody shares the folder, this process holds it for the time being, so
// every store is reached through the same commands.
class Target {
 public:
  enum class Takes : bool { kOwnState, kAlsoRedis };
  explicit Target(const Arguments& arguments, Takes takes = Takes::kOwnState);

  [[nodiscard]] const Store& store() const { return *store_; }
  // Whether nothing but this process was using the store.
  [[nodiscard]] bool stopped() const { return held_.has_value(); }

  // Runs a subcommand of ONCE.ADMIN over the whole store, and gives `visit` each reply. The cursor
  // goes before `words`. `doing` names the work in the display of progress.
  void Sweep(const std::string& doing, std::string_view subcommand,
             std::initializer_list<std::string_view> words,
             absl::FunctionRef<void(const remote::Reply&)> visit) const;

 private:
  void Connect(const Arguments& arguments, Takes takes);
  void Open(const std::filesystem::path& folder);
  [[nodiscard]] std::unique_ptr<remote::Connection> Dial() const;

  std::optional<remote::Settings> server_;
  std::filesystem::path folder_;
  std::optional<Store> held_;
  std::optional<Store> store_;
};

// The number at `index` in a reply.
std::int64_t NumberAt(const remote::ReplyView& reply, std::size_t index);

}  // namespace once::admin

#endif  // ONCE_PROGRAMS_ONCE_ADMIN_TARGET_H_
