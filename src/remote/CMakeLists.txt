find_package(OpenSSL REQUIRED COMPONENTS SSL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

once_library(once_remote
  LINK absl::cleanup absl::inlined_vector absl::strings OpenSSL::SSL PkgConfig::hiredis
  PUBLIC once::once)
