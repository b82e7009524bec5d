# A durable store, linked in: against RocksDB and SQLite, and its latency during compaction.

find_package(PkgConfig REQUIRED)
pkg_check_modules(databases REQUIRED IMPORTED_TARGET rocksdb sqlite3)

add_executable(durable-bench ${CMAKE_CURRENT_LIST_DIR}/durable/versus_databases.cc)
once_target(durable-bench)
target_link_libraries(durable-bench PRIVATE once::once PkgConfig::databases)

add_executable(compaction-bench ${CMAKE_CURRENT_LIST_DIR}/durable/compaction_latency.cc)
once_target(compaction-bench)
target_link_libraries(compaction-bench PRIVATE once::once)
