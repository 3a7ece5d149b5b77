# shellcheck shell=sh
need_program curl
pass "curl is there"
