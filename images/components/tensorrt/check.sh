# shellcheck shell=sh
# The library does not know the fourth part of its version.
WANT=$(echo "$WANT" | cut -d. -f1-3)
calls_library TensorRT nvinfer '' <<'CODE'
#include <stdio.h>
extern "C" int getInferLibVersion();
int main() {
    int loaded = getInferLibVersion(), major = loaded < 10000 ? 1000 : 10000;
    printf("%d.%d.%d\n", loaded / major, loaded % major / 100, loaded % 100);
}
CODE
