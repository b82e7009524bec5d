# The suite's quick part runs the remote store against a server in the test's own process.
once_test(remote_test once::remote once::server once::share)
once_program(remote_driver SOURCES driver/main.cc OPTIONS -O0 LINK once::remote)
