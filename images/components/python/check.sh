# shellcheck shell=sh
if [ -z "$PYTHON" ] && "$PROBE" why-not python3 >/dev/null; then need_program python3; fi
[ -n "$PYTHON" ] || need_program python
found=$("$PYTHON" -c 'import platform; print(platform.python_version())')
want_version Python "${WANT%t}" "$found" "$PYTHON"
case $WANT in *t)
    "$PYTHON" -c 'import sys; sys.exit(sys._is_gil_enabled())' ||
        fail "Python $found has a GIL, but the name asks for $WANT" "$PYTHON" "threads run one at a time" "install a free-threaded build"
    ;;
esac
try "Python cannot import its own modules" "pip cannot download" "reinstall Python" "$PYTHON" -c 'import ctypes, ssl, zlib'
pass "Python $found"
