// Shared by the programs that run on a GPU, under CUDA or HIP.
#pragma once

#include <cstdio>
#include <cstdlib>

// The check reads the number, to tell a fault of the host from one of the image.
#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        const int status = (call);                                                                 \
        if (status != 0) {                                                                         \
            std::printf("cuda-error %d\n%s: %s\n", status, #call, ERROR_TEXT(status));             \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

#ifdef __HIP__
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif
#define ERROR_TEXT(status) GPU(GetErrorString)(static_cast<GPU(Error_t)>(status))
