# shellcheck shell=sh
# CUPTI, which profilers need, is there and loads.
need_nvcc
home=${NVCC%/bin/nvcc}
header=$(first_existing "$home/extras/CUPTI/include/cupti.h" "$home/include/cupti.h" "$home"/targets/*/include/cupti.h) ||
    fail "CUPTI's header is missing" "$home/include/cupti.h" "PyTorch builds without its profiler" "install CUPTI's development files"
library=$(first_existing "${header%/include/*}"/lib*/libcupti.so /usr/lib/*-linux-gnu/libcupti.so) ||
    fail "libcupti is missing" "${header%/include/*}/lib64/libcupti.so" "libcupti.so: cannot open shared object file" "install CUPTI"
links_and_runs CUPTI -I"${header%/*}" -I"$home/include" "$library" -Wl,-rpath,"${library%/*}" -Wl,--allow-shlib-undefined <<'CODE'
#include <cupti_result.h>
#include <cupti_version.h>
#include <stdio.h>
int main() {
    uint32_t loaded = 0;
    cuptiGetVersion(&loaded);
    printf("the header has API %d and the library %u\n", CUPTI_API_VERSION, loaded);
    return loaded != CUPTI_API_VERSION;
}
CODE
pass "CUPTI loads from $library"
