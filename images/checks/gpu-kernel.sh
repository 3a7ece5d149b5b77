# shellcheck shell=sh
# A kernel compiled for this very GPU gives the numbers that the CPU does.
# shellcheck source=images/checks/lib/gpu.sh
. "$CHECKS/lib/gpu.sh"
need_nvcc
find_gpu
arch=$(newest_target sm) || skip "this nvcc has no native code for sm_$GPU_ARCH"
try "nvcc cannot build the kernel" "every CUDA build fails" "see the check 'smoke'" \
    run_nvcc "-gencode=arch=compute_$arch,code=sm_$arch" "$SMOKE/kernel.cu" -o kernel
run_on_gpu "kernels fail, or give wrong numbers" "use a CUDA that this driver supports" ./kernel "$NONCE"
pass "a kernel for sm_$arch agrees with the CPU"
