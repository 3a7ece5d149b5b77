# The probe runs inside images, so it is static, and has no part in the sanitizers that need a loader.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror" LINK_OPTIONS "")
pkg_check_modules(PROBE REQUIRED glib-2.0>=2.72 jansson libelf)

# The helper asks for no version of the C library: see call/call.h. The two libraries named are
# empty since glibc 2.34, and before that hold dlopen and threads.
file(GLOB HELPER_SOURCES CONFIGURE_DEPENDS call/*.c)
add_library(imgprobe-call MODULE ${HELPER_SOURCES})
set(HELPER_OPTIONS -O1 -U_FORTIFY_SOURCE -fno-stack-protector -fvisibility=hidden)
set(HELPER_LINKING -e,start,--no-as-needed,-z,undefs)
set(HELPER_LIBRARIES -l:libdl.so.2 -l:libpthread.so.0)
target_compile_options(imgprobe-call PRIVATE ${HELPER_OPTIONS})
target_link_options(imgprobe-call PRIVATE -nostdlib LINKER:${HELPER_LINKING} ${HELPER_LIBRARIES})
set(HELPER_FILE ${CMAKE_CURRENT_BINARY_DIR}/libimgprobe-call.so)

file(GLOB PROBE_SOURCES CONFIGURE_DEPENDS *.c checks/*.c)
set(CORE conflict counted error json list map node table text version)
list(TRANSFORM CORE REPLACE ".+" "${PROJECT_SOURCE_DIR}/lib/core/\\0.c")
add_executable(imgprobe ${PROBE_SOURCES} ${CORE})
add_dependencies(imgprobe imgprobe-call)
set_source_files_properties(caller.c PROPERTIES OBJECT_DEPENDS ${HELPER_FILE}
  COMPILE_DEFINITIONS IMG_HELPER_FILE="${HELPER_FILE}")
target_include_directories(imgprobe PRIVATE . ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(imgprobe SYSTEM PRIVATE ${PROBE_INCLUDE_DIRS})
target_compile_options(imgprobe PRIVATE -ffunction-sections)
# The linker warns of GLib's getpwuid, which the probe never reaches.
target_link_options(imgprobe PRIVATE -static LINKER:--gc-sections,--strip-all)
target_link_libraries(imgprobe PRIVATE ${PROBE_STATIC_LIBRARIES})
if(IMG_SANITIZE MATCHES undefined)
  target_compile_options(imgprobe PRIVATE -fsanitize=undefined -fsanitize-undefined-trap-on-error)
endif()

include(cross.cmake)

# A change to the probe is a change to the checks. Its sources say that alike on every machine.
file(GLOB_RECURSE HASHED CONFIGURE_DEPENDS *.c *.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${HASHED})
set(PROBE_HASH "")
foreach(source ${HASHED})
  file(SHA256 ${source} hash)
  string(SHA256 PROBE_HASH "${PROBE_HASH}${hash}")
endforeach()

# imgctl and imgd carry the probe inside them.
set(PROBE_FILE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/imgprobe)
add_dependencies(img imgprobe)
set_source_files_properties(${PROJECT_SOURCE_DIR}/lib/verify/probe.c TARGET_DIRECTORY img PROPERTIES
  OBJECT_DEPENDS ${PROBE_FILE}
  COMPILE_DEFINITIONS "IMG_PROBE_FILE=\"${PROBE_FILE}\";IMG_PROBE_HASH=\"${PROBE_HASH}\"")
