once_library(once_http LINK absl::strings OpenSSL::Crypto PUBLIC once::once absl::inlined_vector)

set(once_httplib_scope GLOBAL)
include(../cmake/httplib.cmake)
