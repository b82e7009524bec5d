find_package(TBB REQUIRED)

once_sources(sources tokens)
add_executable(tokens-bench ${sources})
once_target(tokens-bench)
target_include_directories(tokens-bench SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(tokens-bench PRIVATE once::once absl::flat_hash_map TBB::tbb
                                           benchmark::benchmark_main)
