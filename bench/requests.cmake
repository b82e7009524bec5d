# Requests, linked in: against a Boost map, and the HTTP middleware around a route.

find_package(PkgConfig REQUIRED)

add_executable(requests_bench ${CMAKE_CURRENT_LIST_DIR}/requests_bench.cc)
once_target(requests_bench)
target_include_directories(requests_bench SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(requests_bench PRIVATE once::once)

if(TARGET once::httplib)
  pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
  add_executable(middleware_bench ${CMAKE_CURRENT_LIST_DIR}/middleware_bench.cc)
  once_target(middleware_bench)
  target_link_libraries(middleware_bench PRIVATE once::httplib once::remote PkgConfig::hiredis)
endif()
