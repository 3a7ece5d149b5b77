// Compiles, links and runs with no GPU, from CUDA 9.2 to 13 and cuDNN 7 to 9.
#include <cstdio>
#ifdef WITH_CUDNN
#include <cudnn.h>
#endif

__global__ void store(int *number)
{
    *number = 1;
}

int main()
{
    const int header = CUDART_VERSION / 10,
              compiler = __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__;
    if (header != compiler) {
        std::printf("error: nvcc is %d.%d, but it includes the headers of CUDA %d.%d\n",
                    compiler / 100, compiler % 100, header / 100, header % 100);
        return 1;
    }
    int devices = 0;
    cudaGetDeviceCount(&devices); // Fails without a driver, but shows that the run-time loads.
    std::printf("nvcc %d.%d builds a program that runs", compiler / 100, compiler % 100);
#ifdef WITH_CUDNN
    cudnnTensorDescriptor_t tensor;
    size_t size = 0;
    if (cudnnCreateTensorDescriptor(&tensor) != CUDNN_STATUS_SUCCESS ||
        cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 2, 3, 4) !=
            CUDNN_STATUS_SUCCESS ||
        cudnnGetTensorSizeInBytes(tensor, &size) != CUDNN_STATUS_SUCCESS ||
        size != 24 * sizeof(float)) {
        std::printf("\nerror: cuDNN cannot describe a tensor\n");
        return 1;
    }
    if (cudnnGetVersion() != CUDNN_VERSION) {
        std::printf("\nerror: the cuDNN header says %d, but the library is %zu\n", CUDNN_VERSION,
                    cudnnGetVersion());
        return 1;
    }
    std::printf(" with cuDNN %d.%d.%d", CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL);
#endif
    std::printf("\n");
    return 0;
}
