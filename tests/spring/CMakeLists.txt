# Only `./dev test-spring` builds these.
once_program(spring_peer SOURCES peer.cc OPTIONS -O0 LINK once::http once::remote once::share)
add_library(held_sync MODULE)
once_target(held_sync SOURCES held_sync.cc)
set_target_properties(spring_peer held_sync PROPERTIES EXCLUDE_FROM_ALL ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
