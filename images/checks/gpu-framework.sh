# shellcheck shell=sh
# PyTorch's own convolution, forward and backward, gives the numbers that the CPU does.
# shellcheck source=images/checks/lib/gpu.sh
. "$CHECKS/lib/gpu.sh"
if [ -z "$PYTHON" ] || ! "$PYTHON" -c 'import torch' 2>/dev/null; then skip "the image's Python has no torch"; fi
! cxx >/dev/null || find_gpu
run_on_gpu "training fails, or gives wrong numbers" "install a torch with kernels for this GPU" \
    "$PYTHON" "$SMOKE/torch_convolution.py" "$NONCE"
pass "torch's convolution agrees with the CPU"
