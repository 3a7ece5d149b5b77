# shellcheck shell=sh
# cuDNN's convolution, forward and backward, gives the numbers that the CPU does.
# shellcheck source=images/checks/lib/gpu.sh
. "$CHECKS/lib/gpu.sh"
need_nvcc
[ -n "${WANT_CUDNN:-}" ] || find_cudnn_header >/dev/null || skip "the image has no cuDNN to build against"
find_gpu
try "nvcc cannot build against cuDNN" "builds that use cuDNN fail" "see the check 'smoke'" \
    run_nvcc "$SMOKE/convolution.cu" -o convolution -lcudnn
run_on_gpu "training fails, or gives wrong numbers" "install a whole cuDNN that supports this GPU" ./convolution
pass "convolution forward and backward agree with the CPU"
