// The old deployment, which is one server or every primary of a cluster, and a survey of it.

#ifndef ONCE_PROGRAMS_IMPORT_SOURCE_H_
#define ONCE_PROGRAMS_IMPORT_SOURCE_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "programs/once-import/server.h"

namespace once::importer {

class Source {
 public:
  // A cluster's node stands for its whole cluster, unless `one_node`.
  Source(const remote::Settings& settings, bool one_node);

  std::map<remote::Address, Server>& servers() { return servers_; }
  bool whole_cluster() const { return !owners_.empty(); }
  Server& OwnerOf(std::string_view key);

  // Fails if keys may have escaped the import since it began, because they moved between nodes or
  // were evicted. Comparing the two ends would show neither.
  void CheckThatNoKeyEscaped();

 private:
  void RefuseMovingSlots();
  int64_t CountEvictions();

  std::map<remote::Address, Server> servers_;
  std::vector<remote::Address> owners_;  // By slot. Empty unless this is a whole cluster.
  int64_t evictions_ = 0;
};

// What the old deployment holds that once-server can and cannot take.
struct Survey {
  int64_t keys = 0;
  // Of other types, or in other databases.
  int64_t unsupported_keys = 0;
  int64_t hashes_with_field_ttls = 0;
};

// Writes nothing, and prints its findings. Fails if the keys of one of the servers cannot all be
// read.
Survey TakeSurvey(Source& from, Server& to);

}  // namespace once::importer

#endif  // ONCE_PROGRAMS_IMPORT_SOURCE_H_
