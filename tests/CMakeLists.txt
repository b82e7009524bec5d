find_package(GTest REQUIRED)
include(GoogleTest)

add_library(failing_allocations OBJECT)
once_target(failing_allocations SOURCES support/failing_allocations.cc)
target_include_directories(failing_allocations PUBLIC .)
target_link_options(failing_allocations INTERFACE
  LINKER:--wrap=_Znwm,--wrap=_Znam,--wrap=_ZnwmSt11align_val_t,--wrap=_ZnamSt11align_val_t)

# The store with its assertions on, which leaves the one that users link without them. Its objects
# take the place of that library's wherever both are linked.
if(ONCE_ASSERTIONS)
  add_library(once_checked ALIAS once)
else()
  get_target_property(sources once SOURCES)
  add_library(once_checked OBJECT)
  once_target(once_checked SOURCES ${sources} OPTIONS -O1 LINK PUBLIC once::once)
  target_compile_definitions(once_checked PUBLIC ONCE_ASSERTIONS)
  target_include_directories(once_checked SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
endif()

# Builds the sources of the current folder as the test program `name`, linked with the remaining
# arguments. Tests are not optimized, since they take longer to compile than to run.
function(once_test name)
  once_program(${name} OPTIONS -O0 PRECOMPILE <gtest/gtest.h>
               LINK failing_allocations once::once GTest::gtest_main ${ARGN})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

once_add_subdirectories()

# The server's code must be compiled as the store is, so its tests have the assertions only in a
# build with -DONCE_ASSERTIONS=ON, such as those of the sanitizers and the fuzzers.
foreach(test core-tests journal_test requests_test)
  target_link_libraries(${test} PRIVATE once_checked)
endforeach()
