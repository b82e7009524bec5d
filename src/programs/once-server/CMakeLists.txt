# The program apart from main, so that tests and fuzzers can link it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(once_server_program STATIC)
once_target(once_server_program SOURCES ${sources}
            LINK PUBLIC once::server once_script absl::str_format)

once_program(once-server SOURCES main.cc LINK once_server_program)
target_compile_definitions(once-server PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
