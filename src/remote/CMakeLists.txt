find_package(absl REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

once_sources(sources .)
add_library(once_remote STATIC ${sources})
add_library(once::remote ALIAS once_remote)
once_target(once_remote)
set_target_properties(once_remote PROPERTIES EXPORT_NAME remote POSITION_INDEPENDENT_CODE ON)
target_link_libraries(once_remote
  PUBLIC once::once
  PRIVATE absl::cleanup absl::inlined_vector absl::strings OpenSSL::SSL PkgConfig::hiredis)
