# shellcheck shell=sh
# A C++ library built by the image's compiler loads in the image's Python, which may bring an older
# libstdc++ of its own.
if [ -z "$PYTHON" ] || ! cxx >/dev/null; then skip "the image lacks Python or a C++ compiler"; fi
try "cannot build a C++ library" "no extension builds" "repair the compiler" \
    "$(cxx)" -std=c++11 -shared -fPIC -pthread "$SMOKE/extension.cpp" -o extension.so
try "a C++ library built here does not load in Python" "ImportError from every extension built in this image" \
    "update the libstdc++ that Python loads, or use an older compiler" \
    "$PYTHON" -c 'import ctypes, sys; sys.exit(ctypes.CDLL("./extension.so").answer() != 42)'
pass "a library built by $(cxx) loads in $PYTHON"
