# shellcheck shell=sh
# A HIP kernel gives the numbers that the CPU does.
# shellcheck source=images/checks/lib/gpu.sh
. "$CHECKS/lib/gpu.sh"
try "hipcc cannot compile for this GPU" "no HIP code builds" "use a ROCm that supports it" hipcc "$SMOKE/kernel.hip" -o kernel
run_on_gpu "kernels fail, or give wrong numbers" "use a ROCm that this driver supports" ./kernel "$NONCE"
pass "a HIP kernel agrees with the CPU"
