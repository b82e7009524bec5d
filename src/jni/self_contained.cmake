# Links Abseil, OpenSSL, hiredis and the C++ library into once_jni, and adds their licences.

file(GLOB archives ${ONCE_JAVA_ABSEIL}/libabsl_*.a)
foreach(name IN ITEMS ssl crypto hiredis)
  find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
  list(APPEND archives ${${name}_ARCHIVE})
endforeach()
foreach(ours IN ITEMS once_http once_share once_remote once_testing once_loops once_resp once)
  list(PREPEND archives $<TARGET_FILE:${ours}>)
endforeach()
# These come first and define everything, so the shared libraries that follow are dropped.
target_link_libraries(once_jni PRIVATE -Wl,--start-group ${archives} -Wl,--end-group)
target_link_options(once_jni PRIVATE -static-libstdc++ LINKER:--as-needed,--gc-sections)

set(licences ${ONCE_JAVA_RESOURCES}/META-INF/licenses)
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${licences}/Apache-2.0.txt COPYONLY)
foreach(package IN ITEMS libabsl-dev libhiredis-dev libssl-dev libxxhash-dev)
  configure_file(/usr/share/doc/${package}/copyright ${licences}/${package}.txt COPYONLY)
endforeach()
