# shellcheck shell=sh
need_program katex
want_version KaTeX "$WANT" "$(katex --version)" "$(command -v katex)"
try "katex fails" "building the documentation fails" "reinstall KaTeX" sh -c 'echo "x^2" | katex | grep -q msup'
pass "KaTeX $(katex --version)"
