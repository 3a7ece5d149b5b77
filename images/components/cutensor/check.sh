# shellcheck shell=sh
calls_library cuTENSOR cutensor cutensor.h <<'CODE'
#include <stdio.h>
#ifndef HAS_HEADER
extern "C" size_t cutensorGetVersion();
#define CUTENSOR_VERSION loaded
#endif
int main() {
    int loaded = cutensorGetVersion();
    printf("%d.%d.%d\n", loaded / 10000, loaded / 100 % 100, loaded % 100);
    return loaded != CUTENSOR_VERSION && printf("error: the header is %d and the library %d\n", CUTENSOR_VERSION, loaded);
}
CODE
