# The remote store beside raw hiredis. run.py starts the servers and runs the program.
once_program(remote-bench SOURCES main.cc LINK once::remote PkgConfig::hiredis)
# A once:// store beside raw hiredis on Valkey. native.py starts the servers and runs the program.
once_program(native-bench SOURCES native.cc LINK once::remote PkgConfig::hiredis)
