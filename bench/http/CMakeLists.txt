# The HTTP middleware around a route. run.py starts a Valkey for its peer and runs the program.
if(TARGET once::httplib)
  once_program(middleware_bench SOURCES main.cc LINK once::httplib once::remote PkgConfig::hiredis)
endif()
