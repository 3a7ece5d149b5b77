/* cuDNN, opened at run time. The last of the paths is its main library. */
#include "call.h"

#include <dlfcn.h>
#include <stdint.h>

typedef size_t (*GetNumber)(void);

static const char *const VERSION_CHECKS[] = {
    "cudnnGraphVersionCheck",    "cudnnOpsVersionCheck",      "cudnnCnnVersionCheck",
    "cudnnAdvVersionCheck",      "cudnnOpsInferVersionCheck", "cudnnOpsTrainVersionCheck",
    "cudnnCnnInferVersionCheck", "cudnnCnnTrainVersionCheck", "cudnnAdvInferVersionCheck",
    "cudnnAdvTrainVersionCheck",
};

static void compare_versions(const char *path, size_t version)
{
    void *library = open_library(path);
    GetNumber get_version = (GetNumber)dlsym(library, "cudnnGetVersion");
    if (get_version && get_version() != version)
        die("%s is of version %zu, not %zu", path, get_version(), version);
    for (size_t i = 0; i < sizeof VERSION_CHECKS / sizeof *VERSION_CHECKS; i++) {
        Function check = (Function)dlsym(library, VERSION_CHECKS[i]);
        if (check && check() != 0)
            die("%s fails %s", path, VERSION_CHECKS[i]);
    }
}

void call_cudnn(char **paths)
{
    void *cudnn = open_all(paths);
    int parts[3] = {0};
    for (int part = 0; part < 3; part++)
        find(cudnn, "cudnnGetProperty")(part, &parts[part]);
    size_t version = ((GetNumber)(void *)find(cudnn, "cudnnGetVersion"))();
    size_t cuda = ((GetNumber)(void *)find(cudnn, "cudnnGetCudartVersion"))();
    say("cudnn\037%d.%d.%d\037%zu", parts[0], parts[1], parts[2], cuda / 1000);
    for (; paths[0] && paths[1]; paths++)
        compare_versions(*paths, version);
}

/* One row of 4 numbers under a filter of 2 gives a row of 3. The constants are those of cudnn.h. */
enum { X, W, Y, TENSORS, LONGEST = 4, WORKSPACE = 32 << 20 };
enum { NCHW = 0, FLOAT = 0, CROSS_CORRELATION = 1, FIRST_ALGORITHM = 0 };
enum { ALLOC_FAILED_BEFORE_9 = 2, HOST_ALLOC_FAILED = 4003, DEVICE_ALLOC_FAILED = 4004 };

static const int WIDTHS[TENSORS] = {4, 2, 3};
static const float GIVEN[TENSORS][LONGEST] = {{1, 2, 3, 4}, {5, 6}, {1, -1, 2}};

/* For each tensor, what the other two make of it: the gradients of X and W, and the output. */
static const float EXPECTED[TENSORS][LONGEST] = {{5, 1, 4, 12}, {5, 7}, {17, 28, 39}};
static const char *const CALLS[TENSORS] = {
    "cudnnConvolutionBackwardData", "cudnnConvolutionBackwardFilter", "cudnnConvolutionForward"};
static const int INPUTS[TENSORS][2] = {{W, Y}, {X, Y}, {X, W}};

#define CUDNN(cudnn, name, ...) require_cudnn(find(cudnn, name)(__VA_ARGS__), name)

static void require_cudnn(int status, const char *call)
{
    if (status == ALLOC_FAILED_BEFORE_9 || status == HOST_ALLOC_FAILED ||
        status == DEVICE_ALLOC_FAILED)
        require(CUDA_OUT_OF_MEMORY, call);
    if (status != 0)
        die("cuDNN's status %d from %s", status, call);
}

static void *describe(void *cudnn, int tensor)
{
    void *description = NULL;
    if (tensor == W) {
        CUDNN(cudnn, "cudnnCreateFilterDescriptor", &description);
        CUDNN(cudnn, "cudnnSetFilter4dDescriptor", description, FLOAT, NCHW, 1, 1, 1, WIDTHS[W]);
    } else {
        CUDNN(cudnn, "cudnnCreateTensorDescriptor", &description);
        CUDNN(cudnn, "cudnnSetTensor4dDescriptor", description, NCHW, FLOAT, 1, 1, 1,
              WIDTHS[tensor]);
    }
    return description;
}

void call_convolve(char **paths)
{
    void *driver = start_gpu(), *cudnn = open_all(paths);
    void *handle = NULL, *convolution = NULL, *descriptions[TENSORS];
    uint64_t given[TENSORS] = {0}, result = 0, workspace = 0;
    DRIVER(driver, "cuMemAlloc_v2", &workspace, (size_t)WORKSPACE);
    DRIVER(driver, "cuMemAlloc_v2", &result, sizeof *GIVEN);
    CUDNN(cudnn, "cudnnCreate", &handle);
    CUDNN(cudnn, "cudnnCreateConvolutionDescriptor", &convolution);
    CUDNN(cudnn, "cudnnSetConvolution2dDescriptor", convolution, 0, 0, 1, 1, 1, 1,
          CROSS_CORRELATION, FLOAT);
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        descriptions[tensor] = describe(cudnn, tensor);
        DRIVER(driver, "cuMemAlloc_v2", &given[tensor], sizeof *GIVEN);
        DRIVER(driver, "cuMemcpyHtoD_v2", given[tensor], GIVEN[tensor], sizeof *GIVEN);
    }
    const float one = 1, zero = 0;
    for (int tensor = TENSORS; tensor-- > 0;) {
        const int first = INPUTS[tensor][0], second = INPUTS[tensor][1];
        float found[LONGEST];
        CUDNN(cudnn, CALLS[tensor], handle, &one, descriptions[first], given[first],
              descriptions[second], given[second], convolution, FIRST_ALGORITHM, workspace,
              (size_t)WORKSPACE, &zero, descriptions[tensor], result);
        DRIVER(driver, "cuMemcpyDtoH_v2", found, result, sizeof found);
        for (int i = 0; i < WIDTHS[tensor]; i++) {
            const float difference = found[i] - EXPECTED[tensor][i];
            if (!(difference * difference < 1e-4F))
                die("%s gave %g where %g is right", CALLS[tensor], found[i], EXPECTED[tensor][i]);
        }
    }
}
