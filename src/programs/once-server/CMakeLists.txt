find_package(absl REQUIRED)

# The program apart from main, so that tests and fuzzers can link it.
once_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(once_server_program STATIC ${sources})
once_target(once_server_program)
target_link_libraries(once_server_program PUBLIC once::server once_resp absl::str_format)

add_executable(once-server main.cc)
once_target(once-server)
target_compile_definitions(once-server PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
target_link_libraries(once-server PRIVATE once_server_program)
