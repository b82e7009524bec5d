cmake_minimum_required(VERSION 3.25)
project(checkout LANGUAGES CXX)

# ONCE_REPOSITORY is the path or URL of your copy of once, and ONCE_COMMIT the commit to build.
include(FetchContent)
FetchContent_Declare(once GIT_REPOSITORY "${ONCE_REPOSITORY}" GIT_TAG "${ONCE_COMMIT}")
FetchContent_MakeAvailable(once)

add_executable(checkout main.cc)
target_link_libraries(checkout PRIVATE once::httplib)
