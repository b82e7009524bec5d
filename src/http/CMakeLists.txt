find_package(absl REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig)

add_library(once_http STATIC
  fingerprint.cc idempotency.cc key_header.cc problem.cc stored_response.cc)
add_library(once::http ALIAS once_http)
once_target(once_http)
set_target_properties(once_http PROPERTIES EXPORT_NAME http POSITION_INDEPENDENT_CODE ON)
target_link_libraries(once_http PUBLIC once::once PRIVATE absl::strings OpenSSL::Crypto)

# Someone who wants only the store need not have cpp-httplib.
if(PKG_CONFIG_FOUND)
  pkg_check_modules(httplib IMPORTED_TARGET GLOBAL cpp-httplib)
endif()
if(httplib_FOUND)
  add_library(once_httplib STATIC middleware.cc)
  add_library(once::httplib ALIAS once_httplib)
  once_target(once_httplib)
  set_target_properties(once_httplib PROPERTIES EXPORT_NAME httplib POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(once_httplib
    PUBLIC once::http PkgConfig::httplib
    PRIVATE absl::inlined_vector absl::strings)
endif()
