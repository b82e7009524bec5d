# The remote store beside raw hiredis. bench/remote/run.py starts the servers and runs it.
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

add_executable(remote-bench remote/main.cc)
once_target(remote-bench)
target_link_libraries(remote-bench PRIVATE once::remote PkgConfig::hiredis)
