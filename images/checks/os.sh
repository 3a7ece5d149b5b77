# shellcheck shell=sh
# The distribution and the processor are those in the name.
# shellcheck source=/dev/null
found=$(. /etc/os-release && echo "$ID $VERSION_ID")
[ "$found" = "$WANT_OS" ] ||
    fail "the system is ${found:-unknown}, but the name asks for $WANT_OS" /etc/os-release \
        "packages for $WANT_OS do not install" "correct the base, or the name"
[ "$(uname -m)" = "$WANT_ARCH" ] ||
    fail "the image is for $(uname -m), but the name asks for $WANT_ARCH" "" "exec format error" "correct the base, or the name"
pass "$found on $WANT_ARCH"
