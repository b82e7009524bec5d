# What every target of the project has in common.

# Gives `target` the language level, the warnings, and the private headers under src/.
function(once_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${once_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:${ONCE_WERROR}>:-Werror>)
endfunction()

# Sets `variable` to the sources in the given folders.
function(once_sources variable)
  list(TRANSFORM ARGN APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
