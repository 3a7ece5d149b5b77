# shellcheck shell=sh
[ "$(id -un):$(id -u)" = "$WANT" ] ||
    fail "the image runs as $(id -un):$(id -u), but its entry asks for $WANT" "" "jobs run as another user" "remove what changes the user"
[ -w "$HOME" ] || fail "$(id -un) cannot write its home" "$HOME" "pip and git fail to write their caches" "give the user its home"
pass "runs as $(id -un)"
