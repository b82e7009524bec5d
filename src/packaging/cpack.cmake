# `cpack` in the build folder makes a .deb of the programs and their service, and a tarball of
# everything that `cmake --install` gives.

set(here ${CMAKE_CURRENT_LIST_DIR})
install(FILES ${here}/once.conf ${here}/once-server.service ${here}/alerts.yml
        DESTINATION ${CMAKE_INSTALL_DATADIR}/once COMPONENT programs)
install(FILES ${here}/once.conf DESTINATION /etc/once
        PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ COMPONENT service EXCLUDE_FROM_ALL)
install(FILES ${here}/once-server.service DESTINATION /lib/systemd/system
        COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_VENDOR "The once project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "One-time tokens and idempotency keys for Redis clients")
set(CPACK_PACKAGE_DESCRIPTION "A spent token stays spent, and a claim stays made, across crashes.")
set(CPACK_PACKAGE_FILE_NAME once-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL programs service)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME once-server)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER ${CPACK_PACKAGE_VENDOR})
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-tools)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
