# The comparisons with other stores. `./dev bench` installs the peers and runs them.

find_package(absl REQUIRED)
find_package(benchmark REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/unordered/concurrent_flat_map.hpp REQUIRED)

file(GLOB comparisons CONFIGURE_DEPENDS *.cmake)
foreach(comparison IN LISTS comparisons)
  include(${comparison})
endforeach()
