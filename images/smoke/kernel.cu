// Has the GPU work on a number that imgctl chose. imgctl does the same sum itself, and takes the
// answer as proof that a GPU ran.
#include "gpu.h"

enum { COUNT = 256 };

__host__ __device__ unsigned term(unsigned nonce, unsigned index)
{
    return (nonce + index) * (nonce + index) % 65521;
}

__global__ void fill(unsigned *terms, unsigned nonce)
{
    terms[threadIdx.x] = term(nonce, threadIdx.x);
}

int main(int argc, char **argv)
{
    const unsigned nonce = argc > 1 ? std::atoi(argv[1]) : 0;
    unsigned *on_device = 0, terms[COUNT], sum = 0;
    REQUIRE(GPU(Malloc)(&on_device, sizeof terms));
    fill<<<1, COUNT>>>(on_device, nonce);
    REQUIRE(GPU(GetLastError)());
    REQUIRE(GPU(Memcpy)(terms, on_device, sizeof terms, GPU(MemcpyDeviceToHost)));
    for (unsigned i = 0; i < COUNT; i++) {
        if (terms[i] != term(nonce, i)) {
            std::printf("the GPU gave %u where the CPU gives %u\n", terms[i], term(nonce, i));
            return 1;
        }
        sum += terms[i];
    }
    std::printf("@fact\tproof\t%u\n", sum);
    return 0;
}
