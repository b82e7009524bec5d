# A shared library built on the installed once, and a program that hands it a store.
cmake_minimum_required(VERSION 3.25)
project(plugin LANGUAGES CXX)

find_package(once REQUIRED COMPONENTS http testing)

add_library(plugin SHARED plugin.cc)
target_link_libraries(plugin PRIVATE once::http once::testing)

add_executable(host host.cc)
target_link_libraries(host PRIVATE plugin once::once)
