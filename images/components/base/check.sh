# shellcheck shell=sh
for program in make git curl; do need_program "$program"; done
pass "make, git and curl are there"
