# shellcheck shell=sh
calls_library NVSHMEM nvshmem_host nvshmem_host.h <<'CODE'
#include <stdio.h>
extern "C" void nvshmemx_vendor_get_version_info(int *, int *, int *);
int main() {
    int parts[3] = {};
    nvshmemx_vendor_get_version_info(parts, parts + 1, parts + 2);
    printf("%d.%d.%d\n", parts[0], parts[1], parts[2]);
}
CODE
