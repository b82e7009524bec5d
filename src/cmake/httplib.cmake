# Defines once::httplib if cpp-httplib is there. The adapter is a header, so the target only joins
# once::http to the application's own cpp-httplib. The build and the installed package both use this.

if(TARGET once::httplib)
  return()
endif()

if(NOT TARGET httplib::httplib)
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(once_cpp_httplib QUIET IMPORTED_TARGET ${once_httplib_scope} cpp-httplib)
  endif()
endif()

if(TARGET httplib::httplib OR TARGET PkgConfig::once_cpp_httplib)
  add_library(once::httplib INTERFACE IMPORTED ${once_httplib_scope})
  # The application may define its own target later, and two versions must not meet in one program.
  target_link_libraries(once::httplib INTERFACE once::http
    $<IF:$<TARGET_EXISTS:httplib::httplib>,httplib::httplib,PkgConfig::once_cpp_httplib>)
endif()
