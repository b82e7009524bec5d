# A durable store, linked in: against RocksDB and SQLite, and its latency during compaction.
pkg_check_modules(databases REQUIRED IMPORTED_TARGET rocksdb sqlite3)

once_program(durable-bench SOURCES versus_databases.cc LINK once::once PkgConfig::databases)
once_program(compaction-bench SOURCES compaction_latency.cc LINK once::once)
once_program(sync-wait-bench SOURCES sync_wait.cc LINK once::once)

add_library(slow_sync MODULE)
once_target(slow_sync SOURCES slow_sync.cc)
set_target_properties(slow_sync PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
