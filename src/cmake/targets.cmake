# What every target of the project has in common.

# Sets up a new `target` with the language level, the warnings, and the private headers under src/.
#   SOURCES     patterns of files; without them, every .cc file of the current folder
#   LINK        its libraries, which are private unless they follow PUBLIC
#   OPTIONS     further compiler options
#   PRECOMPILE  further headers for ONCE_PRECOMPILE
function(once_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;OPTIONS;PRECOMPILE")
  if(NOT arg_SOURCES)
    set(arg_SOURCES *.cc)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  target_sources(${target} PRIVATE ${sources})
  target_link_libraries(${target} PRIVATE ${arg_LINK})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${once_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow ${arg_OPTIONS}
                         $<$<BOOL:${ONCE_WERROR}>:-Werror>)
  # The analysis differs between versions of clang, and an including project may have -Werror.
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
  endif()
  if(ONCE_ASSERTIONS)
    target_compile_definitions(${target} PRIVATE ONCE_ASSERTIONS)
  endif()

  list(LENGTH sources count)
  if(ONCE_PRECOMPILE AND count GREATER 3)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <chrono> <condition_variable> <filesystem> <functional> <map> <thread>
      <absl/functional/any_invocable.h> <absl/hash/hash.h> <absl/status/statusor.h>
      <absl/strings/str_cat.h> ${arg_PRECOMPILE})
  endif()
endfunction()

# Adds a program. The further arguments are those of once_target.
function(once_program name)
  add_executable(${name})
  once_target(${name} ${ARGN})
endfunction()

# Adds a static library, and gives once_NAME the alias once::NAME. A user may link it into a shared
# library, which then exports none of it. The further arguments are those of once_target.
function(once_library name)
  add_library(${name} STATIC)
  string(REGEX REPLACE "^once_" "" component ${name})
  add_library(once::${component} ALIAS ${name})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  once_target(${name} ${ARGN})
  # Hidden visibility misses some of the standard library's templates for our types.
  target_link_options(${name} INTERFACE LINKER:--exclude-libs,lib${name}.a)
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(once_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
