find_package(OpenSSL REQUIRED COMPONENTS SSL)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

once_sources(sources .)
add_library(once_server STATIC ${sources})
add_library(once::server ALIAS once_server)
once_target(once_server)
set_target_properties(once_server PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(once_server PRIVATE -fno-semantic-interposition)
target_include_directories(once_server SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
target_link_libraries(once_server
  PUBLIC once::once
  PRIVATE once_resp absl::str_format absl::strings OpenSSL::SSL Threads::Threads)
