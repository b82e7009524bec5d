cmake_minimum_required(VERSION 3.25)
project(quickstart LANGUAGES CXX)

find_package(once REQUIRED)
add_executable(quickstart main.cc)
target_link_libraries(quickstart PRIVATE once::once)
