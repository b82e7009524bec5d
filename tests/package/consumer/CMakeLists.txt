# Another project's use of once. With -DONCE_GIT_URL and -DONCE_GIT_TAG it fetches the library;
# otherwise it finds an installed one, with the components in -DCOMPONENTS.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(ONCE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(once GIT_REPOSITORY ${ONCE_GIT_URL} GIT_TAG ${ONCE_GIT_TAG})
  FetchContent_MakeAvailable(once)
elseif(COMPONENTS)
  find_package(once 0.2 REQUIRED COMPONENTS ${COMPONENTS})
else()
  find_package(once 0.2 REQUIRED)
endif()

add_executable(tokens tokens.cc)
target_link_libraries(tokens PRIVATE once::once)

if(COMPONENTS STREQUAL share)
  add_executable(sharing sharing.cc)
  target_link_libraries(sharing PRIVATE once::share)
elseif(COMPONENTS)
  add_executable(components components.cc)
  target_link_libraries(components PRIVATE once::server once::remote once::httplib)
endif()
