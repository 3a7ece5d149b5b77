#include <hip/hip_runtime.h>

#include "kernel.cu"
