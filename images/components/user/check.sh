# shellcheck shell=sh
[ "$(id -u)" != 0 ] ||
    fail "the image runs as root" "" "files that jobs leave behind belong to root" "end Dockerfile.base with a USER line"
[ -w "$HOME" ] || fail "$(id -un) cannot write its home" "$HOME" "pip and git fail to write their caches" "give the user its home"
pass "runs as $(id -un)"
