# shellcheck shell=sh
# There is one toolkit, whichever way a build looks for it.
need_nvcc
version=$(nvcc_version "$NVCC")
command -v nvcc >/dev/null || flaw "nvcc is not on PATH" "$NVCC" "nvcc: command not found" "add ${NVCC%/*} to PATH"

# agrees WHAT FOUND FILE
agrees() {
    version_matches "$version" "$2" ||
        flaw "$1 is of CUDA ${2:-unknown}, but $NVCC is $version" "$3" \
            "code is compiled with one CUDA and linked or run with another" "keep one toolkit, and point /usr/local/cuda at it"
}

for home in /usr/local/cuda "${CUDA_HOME:-}" "${CUDA_PATH:-}" "$(dirname "$(dirname "$(readlink -f "$NVCC")")")"; do
    if [ -d "$home" ]; then
        readlink -f "$home" >>homes
    elif [ -L "$home" ] || { [ -n "$home" ] && [ "$home" != /usr/local/cuda ]; }; then
        flaw "$home leads nowhere" "$home" "CMake and setup.py do not find CUDA" "point it at the toolkit"
    fi
done
sort -u homes | while read -r home; do
    [ ! -x "$home/bin/nvcc" ] || agrees "$home/bin/nvcc" "$(nvcc_version "$home/bin/nvcc")" "$home/bin/nvcc"
    if header=$(first_existing "$home/include/cuda_runtime_api.h" "$home"/targets/*/include/cuda_runtime_api.h); then
        number=$(defined CUDART_VERSION "$header")
        agrees "the header" "$((${number:-0} / 1000)).$((${number:-0} % 1000 / 10))" "$header"
    fi
    ! library=$(first_existing "$home/lib64/libcudart.so" "$home/lib/libcudart.so") || echo "$library" >>libraries
done

case $version in 9.* | 10.*) soname=libcudart.so.$version ;; 11.*) soname=libcudart.so.11.0 ;; *) soname=libcudart.so.${version%%.*} ;; esac
find_library "$soname" >>libraries ||
    flaw "the loader does not find $soname" "" "$soname: cannot open shared object file" "add the toolkit's lib64 to ld.so.conf, and run ldconfig"
while read -r library; do
    # A file that is named by its soname alone says no more than that.
    [ "$(basename "$(readlink -f "$library")")" = "$soname" ] || agrees libcudart "$(file_version "$library")" "$library"
done <libraries
[ -z "${CUDA_VERSION:-}" ] || agrees "the variable CUDA_VERSION" "$CUDA_VERSION" ""
pass "nvcc, headers and libcudart are all CUDA $version"
