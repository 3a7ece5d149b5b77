// The headers in which mismatched toolchains break. Lean on purpose: one thrust::sort would take
// longer to compile than all the other checks together.
#include <cmath>
#include <functional>

#include <thrust/functional.h>
#include <thrust/system/cuda/config.h>
#include <thrust/version.h>

#if __CUDACC_VER_MAJOR__ >= 11 // Earlier toolkits keep their CUB inside Thrust.
#include <cub/block/block_reduce.cuh>
#include <cub/version.cuh>
static_assert(THRUST_VERSION / 100 == CUB_VERSION / 100,
              "the CUB on the include path is not the one that came with Thrust");
#endif

__global__ void reduce(float *numbers)
{
    float mine = thrust::negate<float>()(std::sqrt(numbers[threadIdx.x]) + cospif(0.5F));
#if __CUDACC_VER_MAJOR__ >= 11
    typedef cub::BlockReduce<float, 32> Reduce;
    __shared__ Reduce::TempStorage storage;
    mine = Reduce(storage).Sum(mine);
#endif
    numbers[threadIdx.x] = mine;
}

double apply(double number)
{
    std::function<double(double)> twice = [](double x) { return 2 * std::cos(x); };
    return twice(number);
}
