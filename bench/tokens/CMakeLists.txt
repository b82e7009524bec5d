# Tokens and keys, linked in, against concurrent hash maps. run.py runs the program.
find_package(benchmark REQUIRED)
find_package(TBB REQUIRED)

once_program(tokens-bench SOURCES *.cc
             LINK once::once absl::flat_hash_map TBB::tbb benchmark::benchmark_main)
