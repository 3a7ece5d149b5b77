/* probe/code.h: the GPU code that the image ships. NVIDIA's own libraries and tools are left out:
 * they cover what their toolkit does. */
#pragma once

#include "probe/image.h"
#include "probe/targets.h"

typedef struct {
    const char *path;
    GArray *targets; /* Of ImgGpuTarget. */
    guint cuda;      /* The major version that it was built for; 0 if nothing tells. */
} ImgCode;

/* The major version of CUDA that the library at @path was built for; 0 if nothing tells. */
guint img_code_cuda(const ImgImage *image, const char *path);

/* Of ImgCode: each file with kernels, and each of Python's that has CUDA's libraries do its work.
 */
GPtrArray *img_code_find(const ImgImage *image);

/* Of ImgCode, borrowed: those of @all that may run in place of @code. Packages ship a build for
 * each generation, or kernels for one GPU beside general ones, and choose among them at run time.
 */
GPtrArray *img_code_list_alternatives(const ImgImage *image, const GPtrArray *all,
                                      const ImgCode *code);
