# Tickets: linked in against Boost's maps, and in the server against scripts. run.py runs both.
find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)

once_program(tickets-bench SOURCES linked.cc LINK once::once)
once_program(tickets-load SOURCES served.cc LINK once::once PkgConfig::hiredis)
