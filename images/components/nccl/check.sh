# shellcheck shell=sh
# The base has an NCCL of its own, so the header and the library must be of one release.
calls_library NCCL nccl nccl.h <<'CODE'
#include <stdio.h>
#ifndef HAS_HEADER
extern "C" int ncclGetVersion(int *);
#define NCCL_VERSION_CODE loaded
#endif
int main() {
    int loaded = 0;
    ncclGetVersion(&loaded);
    int major = loaded < 10000 ? 1000 : 10000;
    printf("%d.%d.%d\n", loaded / major, loaded % major / 100, loaded % 100);
    return loaded != NCCL_VERSION_CODE && printf("error: the header is %d and the library %d\n", NCCL_VERSION_CODE, loaded);
}
CODE
