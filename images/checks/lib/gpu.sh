# shellcheck shell=sh
# Shared by the checks that run on an NVIDIA GPU.

# Sets GPU_ARCH, such as 90, and GPU_CUDA, the release that its driver is for. Tells a fault of the
# host from one of the image.
find_gpu() {
    found_=$("$PROBE" gpu) || exit
    # shellcheck disable=SC2034 # The checks read it.
    GPU_ARCH=${found_% *} GPU_CUDA=${found_#* }
}

# The architectures that nvcc can target and that are not past the GPU's, oldest first.
usable_archs() {
    "$NVCC" --help | grep -oE "'sm_[0-9]+'" | tr -dc '0-9\n' | sort -nu | while read -r arch; do
        [ "$arch" -gt "$GPU_ARCH" ] || echo "$arch"
    done
}

# newest_target sm|compute: the newest architecture that nvcc has, and whose code runs on the GPU.
newest_target() {
    # shellcheck disable=SC2046 # It is a list.
    "$PROBE" target "$1" "$GPU_ARCH" $(usable_archs)
}

# run_on_gpu LATER FIX PROGRAM...: the program prints "cuda-error N" if the run-time refuses it.
run_on_gpu() {
    later=$1 fix=$2
    shift 2
    "$@" >output 2>&1
    ended=$?
    cat output
    proof=$(sed -n 's/^@fact.proof.//p' output)
    [ -z "$proof" ] || fact proof "$proof"
    [ "$ended" != 0 ] || return 0
    why=$(grep -v '^cuda-error' output | tail -n 1)
    [ "$ended" != 137 ] || host_fault "$1 was killed, perhaps for want of memory"
    ! "$PROBE" host-status "$(sed -n 's/^cuda-error //p' output)" || host_fault "$why"
    fail "${why:-$1 ended with code $ended}" "" "$later" "$fix"
}
