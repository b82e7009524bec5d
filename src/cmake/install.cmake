# Installs the programs, the libraries, and the package that find_package(once) reads.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/once)

# Installs the library `target` as once::`component`, and the libraries behind it that follow.
function(once_install_component component target)
  if(NOT TARGET ${target})
    return()
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${component})
  install(TARGETS ${target} ${ARGN} EXPORT once_${component} COMPONENT development)
  install(EXPORT once_${component} NAMESPACE once:: FILE ${component}-targets.cmake
          DESTINATION ${package_dir} COMPONENT development)
endfunction()

once_install_component(once once)
once_install_component(http once_http)
once_install_component(testing once_testing)
once_install_component(loops once_loops once_resp)
once_install_component(server once_server once_script)
once_install_component(remote once_remote)
once_install_component(share once_share)
install(DIRECTORY include/once TYPE INCLUDE COMPONENT development PATTERN prerequisites.h EXCLUDE)

# Compiled libraries work with one Abseil only, so the package and its headers record which.
get_target_property(absl_folders absl::config INTERFACE_INCLUDE_DIRECTORIES)
string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" absl_folders "${absl_folders}")
find_file(absl_options absl/base/options.h HINTS ${absl_folders} NO_CACHE REQUIRED)
file(STRINGS ${absl_options} absl_namespace REGEX "^#define ABSL_OPTION_INLINE_NAMESPACE_NAME ")
string(REGEX MATCH "[^ ]+$" absl_namespace "${absl_namespace}")
file(READ include/once/prerequisites.h prerequisites)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/once/prerequisites.h)
configure_file(src/cmake/prerequisites.h.in package/prerequisites.h @ONLY)
configure_file(src/cmake/onceConfig.cmake.in package/onceConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/prerequisites.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/once COMPONENT development)

write_basic_package_version_file(package/onceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/onceConfig.cmake
              ${PROJECT_BINARY_DIR}/package/onceConfigVersion.cmake src/cmake/httplib.cmake
        DESTINATION ${package_dir} COMPONENT development)

foreach(program once-server once-admin once-import once-bench)
  if(TARGET ${program})
    install(TARGETS ${program} COMPONENT programs)
  endif()
endforeach()
file(GLOB manual CONFIGURE_DEPENDS README.md CHANGELOG.md LICENSE)
install(FILES ${manual} TYPE DOC COMPONENT programs)
install(DIRECTORY docs TYPE DOC COMPONENT programs)
