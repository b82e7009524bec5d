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
once_install_component(server once_server once_resp)
once_install_component(httplib once_httplib)
once_install_component(remote once_remote)
install(DIRECTORY include/once TYPE INCLUDE COMPONENT development)

write_basic_package_version_file(onceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES src/cmake/onceConfig.cmake ${PROJECT_BINARY_DIR}/onceConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT development)

foreach(program once-server once-import once-bench)
  if(TARGET ${program})
    install(TARGETS ${program} COMPONENT programs)
  endif()
endforeach()
file(GLOB manual CONFIGURE_DEPENDS README.md CHANGELOG.md LICENSE)
install(FILES ${manual} TYPE DOC COMPONENT programs)
install(DIRECTORY docs TYPE DOC COMPONENT programs)
