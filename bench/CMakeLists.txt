# The comparisons with other stores. `./dev bench` installs the peers and runs them.

find_package(PkgConfig REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
find_path(BOOST_INCLUDE_DIR boost/unordered/concurrent_flat_map.hpp REQUIRED)
include_directories(SYSTEM ${BOOST_INCLUDE_DIR})

once_add_subdirectories()
