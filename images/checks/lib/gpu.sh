# shellcheck shell=sh
# Shared by the checks that run on an NVIDIA GPU.

# Sets GPU_ARCH, such as 90. Tells a fault of the host from one of the image.
find_gpu() {
    try "cannot build the device probe" "no C++ builds" "install a C++ compiler" "$(cxx)" "$SMOKE/device.cpp" -o device -ldl
    ./device >device.txt 2>&1
    cat device.txt
    code=$(sed -n 's/^status //p' device.txt)
    library=$(sed -n 's/^library //p' device.txt)
    case $code:$library in
    0:*) ;;
    34:* | *:*/stubs/*)
        fail "CUDA loaded a stub in place of the driver" "$library" "error 34: CUDA driver is a stub library" \
            "take the stubs folder off the loader's path"
        ;;
    803:*/compat/* | 804:*)
        fail "the image's compat driver does not suit this host (error $code)" "$library" "error $code from cuInit" \
            "take the compat folder off the loader's path, or use a CUDA that the host's driver supports"
        ;;
    *) host_fault "the driver cannot be used (cuInit: ${code:-crashed}${library:+, in $library})" ;;
    esac
    GPU_ARCH=$(sed -n 's/^arch //p' device.txt)
}

# The architectures that nvcc can target and that are not past the GPU's, oldest first.
usable_archs() {
    "$NVCC" --help | grep -oE "'sm_[0-9]+'" | tr -dc '0-9\n' | sort -nu | while read -r arch; do
        [ "$arch" -gt "$GPU_ARCH" ] || echo "$arch"
    done
}

# run_on_gpu LATER FIX PROGRAM...: the program prints "cuda-error N" if the run-time refuses it.
run_on_gpu() {
    later=$1 fix=$2
    shift 2
    "$@" >output 2>&1
    ended=$?
    cat output
    [ "$ended" != 0 ] || return 0
    case $(sed -n 's/^cuda-error //p' output) in
    2 | 35 | 36 | 46 | 100 | 214 | 802 | 999) host_fault "$(grep -v '^cuda-error' output | tail -n 1)" ;;
    *) fail "$(grep -v '^cuda-error' output | tail -n 1)" "" "$later" "$fix" ;;
    esac
}
