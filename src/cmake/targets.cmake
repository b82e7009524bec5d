# What every target of the project has in common.

# Gives `target` the language level, the warnings, and the private headers under src/.
# Further arguments are headers to precompile.
function(once_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${once_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow
                         $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety> $<$<BOOL:${ONCE_WERROR}>:-Werror>)
  if(ONCE_ASSERTIONS)
    target_compile_definitions(${target} PRIVATE ONCE_ASSERTIONS)
  endif()

  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  if(ONCE_PRECOMPILE AND count GREATER 3)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <chrono> <condition_variable> <filesystem> <functional> <map> <thread>
      <absl/container/flat_hash_map.h> <absl/functional/any_invocable.h> <absl/status/statusor.h>
      <absl/strings/str_cat.h> ${ARGN})
  endif()
endfunction()

# Sets `variable` to the sources in the given folders.
function(once_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
