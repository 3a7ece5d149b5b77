# The probe for arm64, on a machine of another processor. It is made where Debian's cross compiler
# and the arm64 builds of the probe's libraries are there: installed, or unpacked under IMG_ARM64_ROOT.
set(IMG_ARM64_ROOT ${PROJECT_SOURCE_DIR}/build/tools/arm64 CACHE PATH "Where arm64's -dev packages are unpacked")
find_program(ARM64_CC aarch64-linux-gnu-gcc)
find_path(ARM64_LIBRARIES libglib-2.0.a PATHS ${IMG_ARM64_ROOT} / PATH_SUFFIXES usr/lib/aarch64-linux-gnu NO_DEFAULT_PATH)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 OR NOT ARM64_CC OR NOT ARM64_LIBRARIES)
  return()
endif()

set(ARM64_INCLUDE ${ARM64_LIBRARIES}/../../include)
set(ARM64_FLAGS -std=gnu17 -O1 -Wall -Wextra -Werror -D_GNU_SOURCE)
set(ARM64_HELPER ${CMAKE_CURRENT_BINARY_DIR}/libimgprobe-call-aarch64.so)
set(ARM64_PROBE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/imgprobe-aarch64)
add_custom_command(
  OUTPUT ${ARM64_PROBE}
  COMMAND ${ARM64_CC} ${ARM64_FLAGS} ${HELPER_OPTIONS} -shared -fPIC -nostdlib -Wl,${HELPER_LINKING}
    ${HELPER_SOURCES} ${HELPER_LIBRARIES} -o ${ARM64_HELPER}
  COMMAND ${ARM64_CC} ${ARM64_FLAGS} -ffunction-sections -static -Wl,--gc-sections,--strip-all
    -DIMG_HELPER_FILE="${ARM64_HELPER}" -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/lib
    -isystem ${ARM64_INCLUDE} -isystem ${ARM64_INCLUDE}/glib-2.0 -isystem ${ARM64_LIBRARIES}/glib-2.0/include
    ${PROBE_SOURCES} ${CORE} -L${ARM64_LIBRARIES} -lglib-2.0 -lpcre2-8 -ljansson -lelf -lz -lm -o ${ARM64_PROBE}
  DEPENDS imgprobe
  VERBATIM)
add_custom_target(imgprobe-arm64 ALL DEPENDS ${ARM64_PROBE})
include(GNUInstallDirs)
install(PROGRAMS ${ARM64_PROBE} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/imgctl)
