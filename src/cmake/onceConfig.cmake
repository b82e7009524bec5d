# find_package(once [COMPONENTS server httplib remote])
#
# Always gives once::once and once::http, which need only Abseil and libcrypto. Each component
# adds the target of its name. With no COMPONENTS, it adds those whose dependencies are there.

include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(OpenSSL COMPONENTS Crypto)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/once-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/http-targets.cmake)
set(once_once_FOUND TRUE)
set(once_http_FOUND TRUE)

cmake_policy(VERSION 3.17...3.25)

# The component needs the pkg-config `module`, which its targets know as PkgConfig::`prefix`.
function(_once_load component prefix module)
  set(targets ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${component}-targets.cmake)
  if(once_FIND_COMPONENTS AND NOT component IN_LIST once_FIND_COMPONENTS)
    return()
  endif()
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${module})
  endif()
  if(EXISTS ${targets} AND TARGET PkgConfig::${prefix})
    include(${targets})
    set(once_${component}_FOUND TRUE PARENT_SCOPE)
  elseif(EXISTS ${targets})
    set(_once_${component}_problem "needs pkg-config and its module ${module}" PARENT_SCOPE)
  endif()
endfunction()

_once_load(server luajit luajit)
_once_load(httplib httplib cpp-httplib)
_once_load(remote hiredis hiredis)

foreach(_once_component IN LISTS once_FIND_COMPONENTS)
  if(once_FIND_REQUIRED_${_once_component} AND NOT once_${_once_component}_FOUND)
    if(NOT _once_${_once_component}_problem)
      set(_once_${_once_component}_problem "is not installed")
    endif()
    set(once_FOUND FALSE)
    set(once_NOT_FOUND_MESSAGE "once::${_once_component} ${_once_${_once_component}_problem}")
  endif()
endforeach()
