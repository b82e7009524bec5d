find_package(absl REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

once_sources(sources .)
add_library(once_http STATIC ${sources})
add_library(once::http ALIAS once_http)
once_target(once_http)
set_target_properties(once_http PROPERTIES EXPORT_NAME http POSITION_INDEPENDENT_CODE ON)
target_link_libraries(once_http
  PUBLIC once::once absl::inlined_vector
  PRIVATE absl::strings OpenSSL::Crypto)

set(once_httplib_scope GLOBAL)
include(../cmake/httplib.cmake)
