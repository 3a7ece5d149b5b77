# shellcheck shell=sh
need_program sccache
found=$(sccache --version | cut -d' ' -f2)
want_version sccache "$WANT" "$found" "$(command -v sccache)"
export SCCACHE_DIR="$PWD/cache"
echo 'int answer = 42;' >probe.c
for _ in 1 2; do try "sccache cannot compile" "every cached build fails" "check CC" sccache "${CC:-cc}" -c probe.c; done
sccache --show-stats | grep -Eq '^Cache hits +1' ||
    fail "the second compilation was not a cache hit" "$(command -v sccache)" "builds are never cached" "use a compiler that sccache knows"
pass "sccache $found caches"
