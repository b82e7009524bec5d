# Elements passed through BLPOP. run.py starts the servers and runs the program.
once_program(blocking-bench LINK once::remote PkgConfig::hiredis)
