once_library(once_resp
  SOURCES *.cc commands/*.cc
  LINK absl::hash absl::inlined_vector absl::str_format absl::strings OpenSSL::Crypto
  PUBLIC once::once)
target_compile_definitions(once_resp PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
target_include_directories(once_resp SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

if(ONCE_SERVER)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(luajit REQUIRED IMPORTED_TARGET GLOBAL luajit)

  once_library(once_script
    SOURCES script/*.cc
    LINK absl::hash absl::str_format absl::strings PkgConfig::luajit
    PUBLIC once_resp)
endif()
