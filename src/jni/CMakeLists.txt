# The native library of once-java. java/once-java/pom.xml takes it from ONCE_JAVA_RESOURCES.
set(ONCE_JAVA_RESOURCES ${PROJECT_BINARY_DIR}/java CACHE PATH "Where the jar's native files go")
set(ONCE_JAVA_ABSEIL "" CACHE PATH
    "Abseil's archives, built with -fPIC. With them, the library needs only glibc and libgcc.")
set(folder ${ONCE_JAVA_RESOURCES}/once/internal/linux-${CMAKE_SYSTEM_PROCESSOR})

# Only the headers are needed, and they are the same for each 64-bit Linux.
find_program(JAVAC javac HINTS $ENV{JAVA_HOME}/bin REQUIRED)
file(REAL_PATH ${JAVAC} javac)
cmake_path(GET javac PARENT_PATH jdk_bin)
find_path(JNI_INCLUDE_DIR jni.h HINTS ${jdk_bin}/../include NO_CMAKE_FIND_ROOT_PATH REQUIRED)

add_library(once_jni MODULE)
if(ONCE_JAVA_ABSEIL)
  include(self_contained.cmake)
endif()
once_target(once_jni LINK absl::inlined_vector once::http once::remote once::share once::testing)
target_include_directories(once_jni SYSTEM PRIVATE ${JNI_INCLUDE_DIR} ${JNI_INCLUDE_DIR}/linux)
set_target_properties(once_jni PROPERTIES OUTPUT_NAME once LIBRARY_OUTPUT_DIRECTORY ${folder}
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# The library is never unmapped, since a thread may have its thread-local objects yet to destroy.
# It keeps the names of its functions, for a profiler and for the JVM's crash report.
target_link_options(once_jni PRIVATE LINKER:--strip-debug,-z,nodelete,-z,defs
                    LINKER:--wrap=__cxa_atexit,--wrap=arc4random
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
