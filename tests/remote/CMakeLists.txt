# The suite's quick part runs the remote store against a server in the test's own process.
if(TARGET once::remote AND TARGET once::server)
  once_test(remote_test once::remote once::server)

  add_executable(remote_driver driver/main.cc)
  once_target(remote_driver)
  target_compile_options(remote_driver PRIVATE -O0)
  target_link_libraries(remote_driver PRIVATE once::remote)
endif()
