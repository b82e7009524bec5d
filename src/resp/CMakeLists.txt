find_package(PkgConfig REQUIRED)
pkg_check_modules(luajit REQUIRED IMPORTED_TARGET GLOBAL luajit)

once_library(once_resp
  SOURCES *.cc */*.cc
  LINK absl::hash absl::inlined_vector absl::str_format absl::strings OpenSSL::Crypto
       PkgConfig::luajit
  PUBLIC once::once)
target_compile_definitions(once_resp PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
target_include_directories(once_resp SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
