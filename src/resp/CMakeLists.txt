find_package(absl REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(luajit REQUIRED IMPORTED_TARGET GLOBAL luajit)

once_sources(sources . commands script)
add_library(once_resp STATIC ${sources})
once_target(once_resp)
set_target_properties(once_resp PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(once_resp PRIVATE -fno-semantic-interposition)
target_compile_definitions(once_resp PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
target_include_directories(once_resp SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(once_resp
  PUBLIC once::once
  PRIVATE absl::hash absl::inlined_vector absl::str_format absl::strings OpenSSL::Crypto
          PkgConfig::luajit)
