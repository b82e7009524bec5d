find_package(SQLite3)
find_path(ASIO_INCLUDE_DIR asio.hpp)

# Builds an example that checks its own results, and runs it as a test. Further arguments are
# its libraries.
function(once_example name)
  once_program(${name}_example SOURCES ${name}.cc OPTIONS -O0 LINK once::once ${ARGN})
  add_test(NAME example.${name} COMMAND ${name}_example)
endfunction()

add_subdirectory(recipes)
once_example(schemes)
find_package(GTest REQUIRED)
target_link_libraries(schemes_example PRIVATE once::testing GTest::gtest_main)

once_example(prefork once::share)
if(ASIO_INCLUDE_DIR)
  once_example(coroutine)
  target_include_directories(coroutine_example SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
  # Debian 12's Asio does not notice that clang, or clang-tidy, has coroutines.
  target_compile_definitions(coroutine_example PRIVATE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
endif()

if(TARGET once::httplib AND TARGET once::remote AND SQLite3_FOUND)
  once_program(once-shop SOURCES shop/*.cc OPTIONS -O0
               LINK once::httplib once::remote SQLite::SQLite3 absl::strings)
  target_compile_definitions(once-shop PRIVATE SHOP_PAGES="${CMAKE_CURRENT_SOURCE_DIR}/shop/pages")
endif()
