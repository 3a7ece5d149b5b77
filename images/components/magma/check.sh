# shellcheck shell=sh
home=${MAGMA_HOME:-/usr/local/cuda}
links_and_runs MAGMA -L"$home/lib" -Wl,-rpath,"$home/lib" -lmagma <<'CODE'
#include <stdio.h>
extern "C" void magma_version(int *, int *, int *);
int main() { int v[3]; magma_version(v, v + 1, v + 2); printf("%d.%d.%d\n", v[0], v[1], v[2]); }
CODE
want_version MAGMA "$WANT" "$(cat output)" "$home/lib/libmagma.so"
[ -f "$home/include/magma_v2.h" ] || fail "MAGMA has no headers" "$home/include" "PyTorch builds without MAGMA" "install its development files"
pass "MAGMA $(cat output)"
