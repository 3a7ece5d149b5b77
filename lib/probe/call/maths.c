/* cuBLAS and NCCL, opened at run time. The last of the paths is the library itself. The constants
 * are those of their headers. */
#include "call.h"

#include <stdint.h>

enum { SIDE = 64, CELLS = SIDE * SIDE };
enum { FP32 = 0, FP16 = 2, BF16 = 14, COMPUTE_FP32 = 68, PLAIN = 0, ANY_ALGORITHM = -1 };
enum { CUBLAS_ALLOC_FAILED = 3, NCCL_FLOAT = 7, NCCL_SUM = 0, NCCL_AVERAGE = 4 };
enum { NCCL_WITH_AVERAGE = 21000, NCCL_SYSTEM_ERROR = 2 };

typedef union {
    float floats[CELLS];
    uint16_t halves[CELLS];
} Matrix;

/* From -2 to 2, so that every sum in a product is exact in each of the types. */
static float cell(int index, int step)
{
    return (float)((index * step + index / SIDE * (index % 7)) % 5 - 2);
}

/* For whole numbers that the type holds exactly. */
static uint16_t narrow(float number, int type)
{
    const union {
        float number;
        uint32_t bits;
    } wide = {number};
    if (number == 0)
        return 0;
    if (type == BF16)
        return wide.bits >> 16;
    const uint32_t exponent = (wide.bits >> 23 & 0xff) - (127 - 15);
    return (wide.bits >> 16 & 0x8000) | exponent << 10 | (wide.bits >> 13 & 0x3ff);
}

static uint64_t upload(void *driver, int step, int type)
{
    Matrix matrix;
    uint64_t on_device = 0;
    for (int i = 0; i < CELLS; i++) {
        if (type == FP32)
            matrix.floats[i] = cell(i, step);
        else
            matrix.halves[i] = narrow(cell(i, step), type);
    }
    DRIVER(driver, "cuMemAlloc_v2", &on_device, sizeof matrix);
    DRIVER(driver, "cuMemcpyHtoD_v2", on_device, &matrix, sizeof matrix);
    return on_device;
}

#define CUBLAS(cublas, name, ...) require_cublas(find(cublas, name)(__VA_ARGS__), name)

static void require_cublas(int status, const char *call)
{
    if (status == CUBLAS_ALLOC_FAILED)
        require(CUDA_OUT_OF_MEMORY, call);
    if (status != 0)
        die("cuBLAS's status %d from %s", status, call);
}

static void multiply(void *driver, void *cublas, void *handle, int compute, int type,
                     const char *name)
{
    enum { LEFT = 2, RIGHT = 3 };
    const uint64_t left = upload(driver, LEFT, type), right = upload(driver, RIGHT, type),
                   product = upload(driver, 1, type);
    const float one = 1, zero = 0;
    Matrix found;
    CUBLAS(cublas, "cublasGemmEx", handle, PLAIN, PLAIN, SIDE, SIDE, SIDE, &one, left, type, SIDE,
           right, type, SIDE, &zero, product, type, SIDE, compute, ANY_ALGORITHM);
    DRIVER(driver, "cuMemcpyDtoH_v2", &found, product, sizeof found);
    for (int i = 0; i < CELLS; i++) {
        float sum = 0;
        for (int k = 0; k < SIDE; k++)
            sum += cell(k * SIDE + i % SIDE, LEFT) * cell(i / SIDE * SIDE + k, RIGHT);
        if (type == FP32 ? found.floats[i] != sum : found.halves[i] != narrow(sum, type))
            die("a product of matrices in %s gives other numbers than on the CPU", name);
    }
    say("multiplied\037%s", name);
}

void call_multiply(char **paths)
{
    void *driver = start_gpu(), *cublas = open_all(paths), *handle = NULL;
    const int arch = find_arch(driver);
    int major = 0;
    CUBLAS(cublas, "cublasGetProperty", 0, &major);
    CUBLAS(cublas, "cublasCreate_v2", &handle);
    const int compute = major >= 11 ? COMPUTE_FP32 : FP32;
    multiply(driver, cublas, handle, compute, FP32, "fp32");
    if (arch >= 53)
        multiply(driver, cublas, handle, compute, FP16, "fp16");
    if (arch >= 80 && major >= 11)
        multiply(driver, cublas, handle, compute, BF16, "bf16");
}

#define NCCL(nccl, name, ...) require_nccl(find(nccl, name)(__VA_ARGS__), name)

static void require_nccl(int status, const char *call)
{
    if (status == NCCL_SYSTEM_ERROR)
        say("host\037the system refused NCCL what it asked for, in %s", call);
    if (status != 0)
        die("NCCL's status %d from %s", status, call);
}

/* With one GPU a sum is a mere copy, while an average runs a kernel. */
void call_reduce(char **paths)
{
    void *driver = start_gpu(), *nccl = open_all(paths), *group = NULL;
    const uint64_t given = upload(driver, 2, FP32), result = upload(driver, 3, FP32);
    int version = 0;
    Matrix found;
    NCCL(nccl, "ncclGetVersion", &version);
    NCCL(nccl, "ncclCommInitAll", &group, 1, NULL);
    NCCL(nccl, "ncclAllReduce", given, result, (size_t)CELLS, NCCL_FLOAT,
         version >= NCCL_WITH_AVERAGE ? NCCL_AVERAGE : NCCL_SUM, group, NULL);
    DRIVER(driver, "cuMemcpyDtoH_v2", &found, result, sizeof found);
    for (int i = 0; i < CELLS; i++) {
        if (found.floats[i] != cell(i, 2))
            die("an all-reduce gave %g where %g is right", found.floats[i], cell(i, 2));
    }
}
