find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# Each recipe is a program. Its test runs it, and looks for its source and its output on the page.
file(GLOB recipes CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS recipes)
  cmake_path(GET source STEM name)
  once_program(${name}_recipe SOURCES ${source} OPTIONS -O0
               LINK once::once absl::strings OpenSSL::Crypto)
  add_test(NAME recipe.${name}
           COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${name}_recipe> -DSOURCE=${source}
                   -DPAGE=${once_SOURCE_DIR}/docs/recipes.md -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
endforeach()
