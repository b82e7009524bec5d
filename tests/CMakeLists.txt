find_package(GTest REQUIRED)
include(GoogleTest)

# Builds the sources of the current folder as the test program `name`, linked with the remaining
# arguments. Tests are not optimized, since they take longer to compile than to run.
function(once_test name)
  once_sources(sources .)
  add_executable(${name} ${sources})
  once_target(${name} <gtest/gtest.h>)
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE once::once GTest::gtest_main ${ARGN})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
