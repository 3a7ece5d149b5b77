# shellcheck shell=sh
for program in gcc g++; do
    need_program "$program"
    want_version "$program" "$WANT" "$("$program" -dumpfullversion -dumpversion)" "$(command -v "$program")"
done
compiles_and_runs g++
pass "gcc $(gcc -dumpfullversion -dumpversion)"
