/* NVRTC opens its library of built-in functions only when it compiles. */
#include "call.h"

#include <stdlib.h>

void call_nvrtc(char **paths)
{
    void *nvrtc = open_all(paths), *program = NULL;
    int status = find(nvrtc, "nvrtcCreateProgram")(
        &program, "extern \"C\" __global__ void k(float *x) { *x = sinf(*x); }", "k.cu", 0, NULL,
        NULL);
    if (status != 0)
        die("error %d from nvrtcCreateProgram", status);
    status = find(nvrtc, "nvrtcCompileProgram")(program, 0, NULL);
    if (status == 0)
        return;
    size_t size = 0;
    find(nvrtc, "nvrtcGetProgramLogSize")(program, &size);
    char *log = calloc(size + 1, 1);
    find(nvrtc, "nvrtcGetProgramLog")(program, log);
    die("error %d: %s", status, log);
}
