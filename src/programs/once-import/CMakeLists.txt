find_package(absl REQUIRED)

once_sources(sources .)
add_executable(once-import ${sources})
once_target(once-import)
target_link_libraries(once-import PRIVATE once::remote absl::str_format absl::strings)
