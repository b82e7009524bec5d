# A shared folder's holder, guest and handover. run.py starts Valkey and runs the program.
once_program(share-bench LINK once::share once::remote PkgConfig::hiredis)
