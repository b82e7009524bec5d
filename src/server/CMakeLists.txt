find_package(OpenSSL REQUIRED COMPONENTS SSL)

# What serves connections once they are accepted. It needs neither Lua nor Asio.
file(GLOB loops CONFIGURE_DEPENDS connection.cc event_loop.cc loops.cc outbox.cc stream.cc)
once_library(once_loops
  SOURCES ${loops}
  LINK absl::strings OpenSSL::SSL Threads::Threads
  PUBLIC once_resp)

if(ONCE_SERVER)
  find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

  file(GLOB others CONFIGURE_DEPENDS *.cc)
  list(REMOVE_ITEM others ${loops})
  once_library(once_server
    SOURCES ${others}
    LINK once_loops once_script absl::str_format absl::strings OpenSSL::SSL Threads::Threads
    PUBLIC once::once)
  target_include_directories(once_server SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
endif()
