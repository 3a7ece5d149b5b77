# shellcheck shell=sh
# A kernel that the driver must compile from PTX gives the numbers that the CPU does.
# shellcheck source=images/checks/lib/gpu.sh
. "$CHECKS/lib/gpu.sh"
need_nvcc
find_gpu
release=$("$NVCC" --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
[ "$(printf '%s\n' "$release" "$GPU_CUDA" | sort -t. -k1,1n -k2,2n | tail -n 1)" = "$GPU_CUDA" ] ||
    skip "this machine's driver is for CUDA $GPU_CUDA, so it cannot compile the PTX of CUDA $release"
arch=$(newest_target compute) || host_fault "the GPU (sm_$GPU_ARCH) is older than any that this CUDA supports"
try "nvcc cannot build the kernel" "every CUDA build fails" "see the check 'smoke'" \
    run_nvcc "-gencode=arch=compute_$arch,code=compute_$arch" "$SMOKE/kernel.cu" -o kernel
run_on_gpu "the provided PTX was compiled with an unsupported toolchain" \
    "use a CUDA no newer than the driver, or waive gpu-ptx if jobs use native code only" ./kernel "$NONCE"
pass "PTX for compute_$arch agrees with the CPU"
