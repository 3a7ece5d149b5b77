# The probe runs inside images, so it is static, and has no part in the sanitizers that need a loader.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${WARNINGS}" LINK_OPTIONS "")
pkg_check_modules(PROBE REQUIRED glib-2.0 jansson)
foreach(name glib-2.0 jansson)
  find_library(STATIC_${name} lib${name}.a HINTS ${PROBE_STATIC_LIBRARY_DIRS})
  if(NOT STATIC_${name})
    message(FATAL_ERROR "The program that examines images is static, and needs lib${name}.a. Install or build that, "
      "and name its folder in CMAKE_LIBRARY_PATH; or use the release archive, which needs nothing.")
  endif()
  list(REMOVE_ITEM PROBE_STATIC_LIBRARIES ${name})
endforeach()

set(PROBE_DIR ${PROJECT_SOURCE_DIR}/lib/probe)

# The helper asks for no version of the C library: see lib/probe/call/call.h. The two libraries named are
# empty since glibc 2.34, and before that hold dlopen and threads.
file(GLOB HELPER_SOURCES CONFIGURE_DEPENDS ${PROBE_DIR}/call/*.c)
add_library(imgprobe-call MODULE ${HELPER_SOURCES})
set(HELPER_OPTIONS -O1 -U_FORTIFY_SOURCE -fno-stack-protector -fvisibility=hidden)
set(HELPER_LINKING -e,start,--no-as-needed,-z,undefs)
set(HELPER_LIBRARIES -l:libdl.so.2 -l:libpthread.so.0)
target_compile_options(imgprobe-call PRIVATE ${HELPER_OPTIONS})
target_link_options(imgprobe-call PRIVATE -nostdlib LINKER:${HELPER_LINKING} ${HELPER_LIBRARIES})
set(HELPER_FILE ${CMAKE_CURRENT_BINARY_DIR}/libimgprobe-call.so)

file(GLOB PROBE_SOURCES CONFIGURE_DEPENDS ${PROBE_DIR}/*.c ${PROBE_DIR}/checks/*.c)
set(CORE conflict counted error gpuarch json lines list map node pep440 secrets table text version)
list(TRANSFORM CORE REPLACE ".+" "${PROJECT_SOURCE_DIR}/lib/core/\\0.c")
add_library(probe STATIC ${PROBE_SOURCES} ${CORE})
add_dependencies(probe imgprobe-call)
set_source_files_properties(${PROBE_DIR}/caller.c PROPERTIES OBJECT_DEPENDS ${HELPER_FILE}
  COMPILE_DEFINITIONS IMG_HELPER_FILE="${HELPER_FILE}")
target_include_directories(probe PUBLIC ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(probe SYSTEM PUBLIC ${PROBE_INCLUDE_DIRS})
target_compile_options(probe PUBLIC -ffunction-sections)
if(IMG_SANITIZE MATCHES undefined)
  target_compile_options(probe PUBLIC -fsanitize=undefined -fsanitize-undefined-trap-on-error)
endif()

add_executable(imgprobe main.c)
target_link_options(imgprobe PRIVATE -static LINKER:--gc-sections,--strip-all)
# GLib looks up accounts for a home folder, which the probe never asks it for. A static program cannot, and the linker would warn.
foreach(name getpwuid getpwuid_r getpwnam_r)
  target_link_options(imgprobe PRIVATE LINKER:--wrap=${name},--defsym=__wrap_${name}=abort)
endforeach()
target_link_libraries(imgprobe PRIVATE probe ${STATIC_glib-2.0} ${STATIC_jansson} ${PROBE_STATIC_LIBRARIES} Threads::Threads)
target_link_directories(imgprobe PRIVATE ${PROBE_STATIC_LIBRARY_DIRS})

# A change to the probe's code is a change to the checks. Its sources say that alike on every machine.
file(GLOB_RECURSE HASHED CONFIGURE_DEPENDS *.c ${PROBE_DIR}/*.c ${PROBE_DIR}/*.h)
list(TRANSFORM CORE REPLACE "c$" "h" OUTPUT_VARIABLE CORE_HEADERS)
list(APPEND HASHED ${CORE} ${CORE_HEADERS})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${HASHED} tokens.sed)
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C sed -zEf ${CMAKE_CURRENT_SOURCE_DIR}/tokens.sed ${HASHED}
  OUTPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/tokens.txt RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "GNU sed could not read the probe's sources")
endif()
file(SHA256 ${CMAKE_CURRENT_BINARY_DIR}/tokens.txt PROBE_HASH)

# imgctl and imgd carry the probe inside them.
set(PROBE_FILE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/imgprobe)
add_dependencies(img imgprobe)
set_source_files_properties(${PROJECT_SOURCE_DIR}/lib/verify/probe.c TARGET_DIRECTORY img PROPERTIES
  OBJECT_DEPENDS ${PROBE_FILE}
  COMPILE_DEFINITIONS "IMG_PROBE_FILE=\"${PROBE_FILE}\";IMG_PROBE_HASH=\"${PROBE_HASH}\"")
