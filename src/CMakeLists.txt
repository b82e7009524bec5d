once_library(once
  SOURCES base/*.cc table/*.cc journal/*.cc rules/*.cc engine/*.cc durable/*.cc api/*.cc
  LINK absl::cleanup absl::hash absl::inlined_vector absl::str_format absl::strings absl::time
       OpenSSL::Crypto Threads::Threads
  PUBLIC absl::any_invocable absl::function_ref absl::status absl::statusor)
target_include_directories(once PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(once SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
