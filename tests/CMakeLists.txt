find_package(GTest REQUIRED)
include(GoogleTest)

add_library(failing_allocations OBJECT support/failing_allocations.cc)
once_target(failing_allocations)
target_include_directories(failing_allocations PUBLIC .)
target_link_options(failing_allocations INTERFACE
  LINKER:--wrap=_Znwm,--wrap=_Znam,--wrap=_ZnwmSt11align_val_t,--wrap=_ZnamSt11align_val_t)

# Builds the sources of the current folder as the test program `name`, linked with the remaining
# arguments. Tests are not optimized, since they take longer to compile than to run.
function(once_test name)
  once_sources(sources .)
  add_executable(${name} ${sources})
  once_target(${name} <gtest/gtest.h>)
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE failing_allocations once::once GTest::gtest_main ${ARGN})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
