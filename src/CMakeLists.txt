find_package(absl REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

once_sources(sources base table journal rules engine durable api)
add_library(once STATIC ${sources})
add_library(once::once ALIAS once)
once_target(once)
set_target_properties(once PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Without this, GCC inlines nothing across functions in position-independent code.
target_compile_options(once PRIVATE -fno-semantic-interposition)
target_include_directories(once PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(once SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(once
  PUBLIC absl::any_invocable absl::function_ref absl::status absl::statusor
  PRIVATE absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::strings
          absl::time OpenSSL::Crypto Threads::Threads)
