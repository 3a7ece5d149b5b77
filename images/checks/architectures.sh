# shellcheck shell=sh
# nvcc can target each architecture of TORCH_CUDA_ARCH_LIST and of the fleet, and the list covers the fleet.
# shellcheck source=images/checks/lib/gpu.sh
. "$CHECKS/lib/gpu.sh"
need_nvcc
[ -z "${ARCH_LIST_FAULT:-}" ] ||
    fail "$ARCH_LIST_FAULT" "the variable TORCH_CUDA_ARCH_LIST" "Unknown CUDA arch, in every extension build" "correct the list"
for each in ${ARCH_LIST_LACKS:-}; do
    flaw "TORCH_CUDA_ARCH_LIST is $TORCH_CUDA_ARCH_LIST, and the fleet has sm_$each" "the variable TORCH_CUDA_ARCH_LIST" \
        "no kernel image is available, from every extension that is built here" "add that architecture to the list"
done
# Native code also runs on the later GPUs of its generation.
for GPU_ARCH in $FLEET_ARCHS; do
    each=$(newest_target sm) || each=$GPU_ARCH
    case " $ARCHS " in *" $each "* | *" $each+PTX "*) ;; *) ARCHS=${ARCHS:+$ARCHS }$each ;; esac
done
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
