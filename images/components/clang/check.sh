# shellcheck shell=sh
for program in clang clang++; do
    need_program "$program"
    found=$("$program" --version | sed -n 's/.*clang version \([0-9.]*\).*/\1/p')
    want_version "$program" "$WANT" "$found" "$(command -v "$program")"
done
compiles_and_runs clang++
pass "clang $found"
