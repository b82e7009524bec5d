# The adapter's tests, in a project that has the installed once and a cpp-httplib of its own, in the
# folder -DHTTPLIB_INCLUDE_DIR.
cmake_minimum_required(VERSION 3.25)
project(own_httplib LANGUAGES CXX)
set(checkout ${PROJECT_SOURCE_DIR}/../../..)

find_package(once REQUIRED COMPONENTS httplib)
find_package(GTest REQUIRED)

# Even when it comes after once, this must win over the system's.
add_library(httplib::httplib INTERFACE IMPORTED)
target_include_directories(httplib::httplib INTERFACE ${HTTPLIB_INCLUDE_DIR})

add_executable(middleware_test ${checkout}/tests/http/middleware_test.cc)
target_include_directories(middleware_test PRIVATE ${checkout}/src ${checkout}/tests)
target_link_libraries(middleware_test PRIVATE once::httplib GTest::gtest_main)
