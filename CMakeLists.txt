cmake_minimum_required(VERSION 3.18)
project(imgctl VERSION 2.0.0 LANGUAGES C)

set(IMG_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(IMG_DEVELOP "Build the tests too, and make warnings errors" OFF)
set(IMG_DOWNLOADS "" CACHE STRING "The URL under which releases are published, for the jobs that `imgctl matrix` writes")
set(IMG_DATA_DIR ${PROJECT_SOURCE_DIR} CACHE PATH "Where a program that has no ../share/imgctl finds its recipes")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
string(APPEND CMAKE_C_FLAGS " -std=gnu17") # CMAKE_C_STANDARD knows it only from 3.21 on.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Each compiler and C library finds something new to warn of, which is no concern of a user's.
if(IMG_DEVELOP)
  set(WARNINGS -Wall -Wextra -Werror)
endif()
add_compile_options(${WARNINGS})
add_link_options(LINKER:--as-needed)
# What is newer than the oldest GLib gives a warning, and what replaces the oldest libcurl's options none.
add_compile_definitions(_GNU_SOURCE CURL_DISABLE_DEPRECATION
  GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)
if(IMG_SANITIZE)
  add_compile_options(-fsanitize=${IMG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${IMG_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# None is newer than both Ubuntu 22.04 and RHEL 9 have. tests/e2e/test_source_build.py compiles against just these.
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  glib-2.0>=2.68 jansson>=2.13 libarchive>=3.4 libcrypto>=3.0 libcurl>=7.74 libgit2>=1.1 libisal>=2.30
  libmicrohttpd>=0.9.72 libnghttp2>=1.43 libprotobuf-c>=1.3.3 libzstd>=1.4.8 sqlite3>=3.34 yaml-0.1>=0.2.2)
find_program(PROTOC_C NAMES protoc protoc-c REQUIRED) # The second warns of its own name since 1.5.

foreach(name session status)
  add_custom_command(
    OUTPUT generated/${name}.pb-c.c generated/${name}.pb-c.h
    COMMAND ${CMAKE_COMMAND} -E make_directory generated
    COMMAND ${PROTOC_C} --c_out=generated -I${PROJECT_SOURCE_DIR}/lib/engine ${name}.proto
    DEPENDS lib/engine/${name}.proto)
endforeach()

add_custom_target(release-name BYPRODUCTS generated/release.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DDOWNLOADS=${IMG_DOWNLOADS}
    -DOUTPUT=${PROJECT_BINARY_DIR}/generated/release.c -P ${PROJECT_SOURCE_DIR}/packaging/release.cmake
  VERBATIM)

file(GLOB LIBRARY_SOURCES CONFIGURE_DEPENDS lib/*/*.c)
list(FILTER LIBRARY_SOURCES EXCLUDE REGEX "/lib/probe/[^/]+$") # cmd/imgprobe compiles it, with other flags.
add_library(img STATIC ${LIBRARY_SOURCES} generated/session.pb-c.c generated/status.pb-c.c generated/release.c)
add_dependencies(img release-name)
target_include_directories(img PUBLIC lib)
if(IMG_DEVELOP)
  target_precompile_headers(img PRIVATE <glib.h>) # Reading it is nearly half the work on a file.
endif()
target_include_directories(img SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(img PUBLIC PkgConfig::LIBRARIES Threads::Threads)
target_compile_definitions(img PUBLIC IMG_SOURCE_DIR="${PROJECT_SOURCE_DIR}" IMG_DATA_DIR="${IMG_DATA_DIR}")

set_source_files_properties(lib/page/html.c PROPERTIES OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/lib/page/page.css)

file(GLOB IMGCTL_SOURCES CONFIGURE_DEPENDS cmd/imgctl/*.c)
add_executable(imgctl ${IMGCTL_SOURCES})
target_link_libraries(imgctl PRIVATE img)

add_executable(imgd cmd/imgd/main.c)
target_link_libraries(imgd PRIVATE img)

add_subdirectory(cmd/imgprobe)

if(IMG_DEVELOP)
  enable_testing()
  add_subdirectory(tests)
endif()
add_subdirectory(packaging)
