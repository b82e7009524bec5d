// A temporary folder for a durable store.

#ifndef ONCE_BENCH_DURABLE_DATA_FOLDER_H_
#define ONCE_BENCH_DURABLE_DATA_FOLDER_H_

#include <unistd.h>

#include <filesystem>
#include <string>

namespace once::bench {

// It lies beside the program, since /tmp may be memory, where a sync is free.
struct DataFolder {
  DataFolder() { std::filesystem::create_directory(path); }
  ~DataFolder() { std::filesystem::remove_all(path); }

  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe").string() +
                                     "-data-" + std::to_string(getpid());
};

}  // namespace once::bench

#endif  // ONCE_BENCH_DURABLE_DATA_FOLDER_H_
