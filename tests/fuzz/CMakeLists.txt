# Each NAME_fuzzer.cc is a libFuzzer target, run by `./dev fuzz`. In every build it is also a test
# that replays corpus/NAME, so adding a failing input to that folder makes it a regression test.

add_library(fuzz_replay OBJECT)
once_target(fuzz_replay SOURCES replay_main.cc)
add_custom_target(fuzzers)

file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM target)
  string(REPLACE _fuzzer "" name ${target})
  once_program(${target} SOURCES ${source} LINK failing_allocations once_server_program)
  if(ONCE_LIBFUZZER)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${target} PRIVATE fuzz_replay)
  endif()
  add_dependencies(fuzzers ${target})
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  if(NOT corpus)
    message(FATAL_ERROR "tests/fuzz/corpus/${name} needs at least one input")
  endif()
  add_test(NAME Fuzz.${name} COMMAND ${target} ${corpus})
endforeach()
