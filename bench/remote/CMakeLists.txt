# The remote store beside raw hiredis. run.py starts the servers and runs the program.
once_program(remote-bench SOURCES main.cc LINK once::remote PkgConfig::hiredis)
