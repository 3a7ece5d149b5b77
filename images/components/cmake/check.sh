# shellcheck shell=sh
need_program cmake
found=$(cmake --version | sed -n 's/^cmake version //p')
want_version CMake "$WANT" "$found" "$(command -v cmake)"
printf 'cmake_minimum_required(VERSION 3.5...3.20)\nproject(probe C)\n' >CMakeLists.txt
try "CMake cannot configure a project" "every CMake build fails" "check CC and the CMake version" cmake .
pass "CMake $found"
