// The connections of one server.

#ifndef ONCE_RESP_CLIENT_LIST_H_
#define ONCE_RESP_CLIENT_LIST_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "absl/functional/function_ref.h"

namespace once::resp {

class Client;

// Thread-safe. Each client counts its own commands, so that no counter is shared by all threads.
class ClientList {
 public:
  uint64_t NextId() { return ++accepted_; }
  void Add(const Client& client);
  void Remove(const Client& client);

  // In the order of their ids. No client comes or goes meanwhile.
  void ForEach(absl::FunctionRef<void(const Client&)> visit) const;

  size_t connected() const;
  // Since the start.
  uint64_t accepted() const { return accepted_; }
  uint64_t commands() const;

 private:
  std::atomic<uint64_t> accepted_ = 0;
  mutable std::mutex mutex_;
  std::map<uint64_t, const Client*> clients_;
  uint64_t commands_of_the_departed_ = 0;
};

}  // namespace once::resp

#endif  // ONCE_RESP_CLIENT_LIST_H_
