# shellcheck shell=sh
header=
[ ! -f "${CUDA_HOME:-/usr/local/cuda}/include/cusparse.h" ] || header=cusparseLt.h
calls_library cuSPARSELt cusparseLt "$header" <<'CODE'
#include <stdio.h>
#ifndef HAS_HEADER
typedef int libraryPropertyType;
extern "C" int cusparseLtGetProperty(libraryPropertyType, int *);
#endif
int main() {
    int parts[3] = {};
    for (int i = 0; i < 3; i++)
        if (cusparseLtGetProperty((libraryPropertyType)i, parts + i) != 0)
            return puts("error: cusparseLtGetProperty fails");
    printf("%d.%d.%d\n", parts[0], parts[1], parts[2]);
}
CODE
