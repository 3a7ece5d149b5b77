# shellcheck shell=sh
# nvcc can target each architecture of TORCH_CUDA_ARCH_LIST and of the fleet.
need_nvcc
[ -z "${ARCH_LIST_FAULT:-}" ] ||
    fail "$ARCH_LIST_FAULT" "the variable TORCH_CUDA_ARCH_LIST" "Unknown CUDA arch, in every extension build" "correct the list"
[ -n "$ARCHS" ] || skip "neither TORCH_CUDA_ARCH_LIST nor the fleet names one"
echo '__global__ void kernel(int *number) { *number = 1; }' >kernel.cu

compile_for() {
    for arch; do
        shift
        number=${arch%+PTX}
        set -- "$@" "-gencode=arch=compute_$number,code=sm_$number"
        [ "$arch" = "$number" ] || set -- "$@" "-gencode=arch=compute_$number,code=compute_$number"
    done
    run_nvcc -fatbin kernel.cu "$@" >output 2>&1
}

# shellcheck disable=SC2086 # It is a list.
! compile_for $ARCHS || pass "compiles for $ARCHS"
for each in $ARCHS; do
    compile_for "$each" && continue
    [ $? != 137 ] || host_fault "nvcc was killed, perhaps for want of memory"
    flaw "nvcc $(nvcc_version "$NVCC") cannot compile for sm_$each: $(grep -m 1 . output)" "$NVCC" \
        "extension builds fail, or those GPUs have no kernel" "take it out of TORCH_CUDA_ARCH_LIST or the fleet, or use a CUDA that has it"
done
