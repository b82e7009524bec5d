find_package(GTest REQUIRED)
find_package(SQLite3)
find_path(ASIO_INCLUDE_DIR asio.hpp)

# Builds an example that checks its own results, and runs it as a test. Further arguments are
# its libraries.
function(once_example name)
  once_program(${name}_example SOURCES ${name}.cc OPTIONS -O0 LINK once::once ${ARGN})
  add_test(NAME example.${name} COMMAND ${name}_example)
endfunction()

add_subdirectory(recipes)
once_example(schemes once::testing GTest::gtest_main)
once_example(prefork once::share)
if(ASIO_INCLUDE_DIR)
  once_example(coroutine once::testing GTest::gtest_main)
  target_include_directories(coroutine_example SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
  # Debian 12's Asio does not notice that clang, or clang-tidy, has coroutines.
  target_compile_definitions(coroutine_example PRIVATE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
endif()

if(TARGET once::httplib AND TARGET once::remote AND SQLite3_FOUND)
  add_library(shop OBJECT)
  once_target(shop SOURCES shop/payments.cc shop/shop.cc shop/sign_in.cc OPTIONS -O0
              LINK PUBLIC once::httplib SQLite::SQLite3 absl::strings)
  once_program(once-shop SOURCES shop/main.cc OPTIONS -O0 LINK shop once::remote)
  target_compile_definitions(once-shop PRIVATE SHOP_PAGES="${CMAKE_CURRENT_SOURCE_DIR}/shop/pages")
  once_program(shop_test SOURCES shop/shop_test.cc OPTIONS -O0
               LINK shop once::testing GTest::gtest_main)
  add_test(NAME example.shop COMMAND shop_test)
endif()
