cmake_minimum_required(VERSION 3.18)
project(imgctl VERSION 1.0.0 LANGUAGES C)

set(IMG_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Werror)
add_link_options(LINKER:--as-needed)
add_compile_definitions(_GNU_SOURCE IMG_VERSION="${PROJECT_VERSION}")
if(IMG_SANITIZE)
  add_compile_options(-fsanitize=${IMG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${IMG_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  glib-2.0>=2.72 jansson>=2.13 libarchive libcrypto>=3 libcurl>=7.85 libgit2 libisal
  libmicrohttpd libnghttp2 libprotobuf-c libzstd>=1.5 sqlite3>=3.35 yaml-0.1)
find_program(PROTOC_C protoc-c REQUIRED)

foreach(name session status)
  add_custom_command(
    OUTPUT generated/${name}.pb-c.c generated/${name}.pb-c.h
    COMMAND ${CMAKE_COMMAND} -E make_directory generated
    COMMAND ${PROTOC_C} --c_out=generated -I${PROJECT_SOURCE_DIR}/lib/engine ${name}.proto
    DEPENDS lib/engine/${name}.proto)
endforeach()

file(GLOB LIBRARY_SOURCES CONFIGURE_DEPENDS lib/*/*.c)
add_library(img STATIC ${LIBRARY_SOURCES} generated/session.pb-c.c generated/status.pb-c.c)
target_include_directories(img PUBLIC lib)
target_include_directories(img SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(img PUBLIC PkgConfig::LIBRARIES Threads::Threads)
# Where a program that has not been installed finds its recipes.
target_compile_definitions(img PUBLIC IMG_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

set_source_files_properties(lib/service/html.c PROPERTIES OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/lib/service/page.css)

file(GLOB IMGCTL_SOURCES CONFIGURE_DEPENDS cmd/imgctl/*.c)
add_executable(imgctl ${IMGCTL_SOURCES})
target_link_libraries(imgctl PRIVATE img)

add_executable(imgd cmd/imgd/main.c)
target_link_libraries(imgd PRIVATE img)

add_subdirectory(cmd/imgprobe)

enable_testing()
add_subdirectory(tests)
add_subdirectory(packaging)
