# shellcheck shell=sh
links_and_runs NCCL -I/usr/local/cuda/include -lnccl <<'CODE'
#include <nccl.h>
#include <stdio.h>
int main() {
    int loaded = 0;
    ncclGetVersion(&loaded);
    printf("%d.%d.%d\n", NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH);
    return loaded != NCCL_VERSION_CODE && printf("the header is %d and the library %d\n", NCCL_VERSION_CODE, loaded);
}
CODE
want_version NCCL "$WANT" "$(cat output)" nccl.h
pass "NCCL $(cat output)"
