# A durable store, linked in: against RocksDB and SQLite, and its latency during compaction.
pkg_check_modules(databases REQUIRED IMPORTED_TARGET rocksdb sqlite3)

once_program(durable-bench SOURCES versus_databases.cc LINK once::once PkgConfig::databases)
once_program(compaction-bench SOURCES compaction_latency.cc LINK once::once)
