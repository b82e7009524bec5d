# A project that fetches once needs CLI11 only if it builds this program.
if(PROJECT_IS_TOP_LEVEL OR ONCE_INSTALL)
  find_package(CLI11 REQUIRED)
else()
  find_package(CLI11 QUIET)
endif()

# Only the load is timed. The rest is not optimized, which saves compiling time, above all for CLI11.
add_library(once_bench_verdict OBJECT)
once_target(once_bench_verdict SOURCES results.cc verdict.cc OPTIONS -O0
            LINK PUBLIC once::once absl::str_format absl::strings)
set(untimed flags.cc main.cc page.cc report.cc server.cc)
once_program(once-bench SOURCES run.cc target.cc ${untimed}
             LINK once_bench_verdict once::remote absl::cleanup $<TARGET_NAME_IF_EXISTS:CLI11::CLI11>)
set_source_files_properties(${untimed} PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(once-bench PRIVATE ONCE_VERSION="${PROJECT_VERSION}")
