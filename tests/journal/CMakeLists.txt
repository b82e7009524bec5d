once_test(journal_test once::testing)
target_compile_definitions(journal_test PRIVATE STORED_FOLDERS="${CMAKE_CURRENT_SOURCE_DIR}/stored")

add_library(volatile_writes MODULE)
once_target(volatile_writes SOURCES kill/volatile_writes.cc)
set_target_properties(volatile_writes PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(TARGET journal_fuzzer)
  target_sources(journal_fuzzer PRIVATE fixtures.cc)
  target_link_libraries(journal_fuzzer PRIVATE once::testing)
endif()
