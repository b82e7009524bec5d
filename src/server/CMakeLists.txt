find_package(OpenSSL REQUIRED COMPONENTS SSL)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

once_library(once_server
  LINK once_resp absl::str_format absl::strings OpenSSL::SSL Threads::Threads
  PUBLIC once::once)
target_include_directories(once_server SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
