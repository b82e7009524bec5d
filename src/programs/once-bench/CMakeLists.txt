find_package(CLI11 REQUIRED)

once_program(once-bench LINK once::remote absl::cleanup absl::str_format absl::strings CLI11::CLI11)
target_compile_definitions(once-bench PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
# Parsing flags is not timed, and CLI11 is slow to optimize.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
