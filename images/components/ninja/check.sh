# shellcheck shell=sh
need_program ninja
want_version Ninja "$WANT" "$(ninja --version)" "$(command -v ninja)"
printf 'rule make\n  command = touch made\nbuild made: make\n' >build.ninja
try "Ninja cannot build" "every Ninja build fails" "reinstall Ninja" ninja made
pass "Ninja $(ninja --version)"
