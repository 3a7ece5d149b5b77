// One convolution forward, and backward for data and for weights, on the GPU and on the CPU.
// These three reach the inference and the training libraries of cuDNN 8, and the engines of 9.
#include "gpu.h"

#include <cmath>
#include <cstring>
#include <cudnn.h>
#include <vector>

#define REQUIRE_CUDNN(call)                                                                        \
    do {                                                                                           \
        const cudnnStatus_t status = (call);                                                       \
        if (status != CUDNN_STATUS_SUCCESS) {                                                      \
            if (std::strstr(cudnnGetErrorString(status), "ALLOC"))                                 \
                std::printf("cuda-error %d\n", cudaErrorMemoryAllocation);                         \
            std::printf("%s: %s\n", #call, cudnnGetErrorString(status));                           \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

enum { IN = 2, OUT = 3, SIDE = 8, TAPS = 3, RESULT = SIDE - TAPS + 1, WORKSPACE = 32 << 20 };

typedef std::vector<float> Numbers;

// Small whole numbers, which stay exact even where the GPU multiplies with fewer bits.
static Numbers pattern(size_t count, size_t step)
{
    Numbers numbers(count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = static_cast<float>(i * step % 7) - 3;
    return numbers;
}

static float *upload(const Numbers &numbers)
{
    float *on_device = 0;
    REQUIRE(cudaMalloc(&on_device, numbers.size() * sizeof(float)));
    REQUIRE(
        cudaMemcpy(on_device, &numbers[0], numbers.size() * sizeof(float), cudaMemcpyHostToDevice));
    return on_device;
}

static void compare(const char *what, const float *on_device, const Numbers &expected)
{
    Numbers found(expected.size());
    REQUIRE(cudaMemcpy(&found[0], on_device, found.size() * sizeof(float), cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < found.size(); i++) {
        if (!(std::fabs(found[i] - expected[i]) < 0.01F)) {
            std::printf("%s: the GPU gave %g where the CPU gives %g\n", what, found[i],
                        expected[i]);
            std::exit(1);
        }
    }
}

static cudnnTensorDescriptor_t describe(int channels, int side)
{
    cudnnTensorDescriptor_t tensor;
    REQUIRE_CUDNN(cudnnCreateTensorDescriptor(&tensor));
    REQUIRE_CUDNN(cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1,
                                             channels, side, side));
    return tensor;
}

int main()
{
    const Numbers x = pattern(IN * SIDE * SIDE, 3), w = pattern(OUT * IN * TAPS * TAPS, 5),
                  dy = pattern(OUT * RESULT * RESULT, 2);
    Numbers y(dy.size()), dx(x.size()), dw(w.size());
    float *gpu_x = upload(x), *gpu_w = upload(w), *gpu_dy = upload(dy);
    float *gpu_y = upload(y), *gpu_dx = upload(dx), *gpu_dw = upload(dw);
    for (size_t out = 0; out < y.size(); out++) {
        for (size_t tap = 0; tap < IN * TAPS * TAPS; tap++) {
            const size_t row = out / RESULT % RESULT + tap / TAPS % TAPS,
                         column = out % RESULT + tap % TAPS;
            const size_t in = (tap / (TAPS * TAPS) * SIDE + row) * SIDE + column;
            const size_t weight = out / (RESULT * RESULT) * IN * TAPS * TAPS + tap;
            y[out] += x[in] * w[weight];
            dx[in] += dy[out] * w[weight];
            dw[weight] += dy[out] * x[in];
        }
    }

    cudnnHandle_t cudnn;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    void *workspace = 0;
    REQUIRE(cudaMalloc(&workspace, WORKSPACE));
    REQUIRE_CUDNN(cudnnCreate(&cudnn));
    REQUIRE_CUDNN(cudnnCreateFilterDescriptor(&filter));
    REQUIRE_CUDNN(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, OUT, IN,
                                             TAPS, TAPS));
    REQUIRE_CUDNN(cudnnCreateConvolutionDescriptor(&convolution));
    REQUIRE_CUDNN(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1,
                                                  CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    const cudnnTensorDescriptor_t input = describe(IN, SIDE), output = describe(OUT, RESULT);
    const float one = 1, zero = 0;

    REQUIRE_CUDNN(cudnnConvolutionForward(cudnn, &one, input, gpu_x, filter, gpu_w, convolution,
                                          CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, workspace,
                                          WORKSPACE, &zero, output, gpu_y));
    compare("forward", gpu_y, y);
    REQUIRE_CUDNN(cudnnConvolutionBackwardData(cudnn, &one, filter, gpu_w, output, gpu_dy,
                                               convolution, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0,
                                               workspace, WORKSPACE, &zero, input, gpu_dx));
    compare("backward for data", gpu_dx, dx);
    REQUIRE_CUDNN(cudnnConvolutionBackwardFilter(cudnn, &one, input, gpu_x, output, gpu_dy,
                                                 convolution, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0,
                                                 workspace, WORKSPACE, &zero, filter, gpu_dw));
    compare("backward for weights", gpu_dw, dw);
    return 0;
}
