# shellcheck shell=sh
# Finding things in the image, as its users' tools would.
# Users' components may call any of this, so some of it has no caller here.
# shellcheck disable=SC2034

first_existing() {
    for candidate_; do
        [ ! -e "$candidate_" ] || { echo "$candidate_" && return; }
    done
    return 1
}

PYTHON=$(command -v python || command -v python3)
NVCC=$(command -v nvcc || first_existing "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" /usr/local/cuda/bin/nvcc)
LOADER=$(first_existing /lib64/ld-linux-*.so.* /lib/ld-linux-*.so.* /lib64/ld64.so.*)

# The conda prefix that holds nvcc, if one does.
CONDA=
[ ! -d "${NVCC%/bin/nvcc}/conda-meta" ] || CONDA=${NVCC%/bin/nvcc}

cxx() { command -v "${CXX:-c++}" || command -v g++; }

need_nvcc() {
    [ -z "$NVCC" ] || return 0
    [ -n "${WANT_NVCC:-}" ] || skip "the image has no nvcc"
    fail "nvcc is missing" /usr/local/cuda/bin/nvcc "nvcc: command not found" "use a devel base"
}

nvcc_version() { "$1" --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p'; }

# nvcc as its users run it: with no path or compiler that they would not name.
run_nvcc() { "$NVCC" -Wno-deprecated-gpu-targets "$@"; }

# The release of the image's toolkit, or of its run-time if it has no nvcc; else nothing.
image_cuda() {
    if [ -n "$NVCC" ]; then nvcc_version "$NVCC"; else echo "${CUDA_VERSION:-}" | cut -d. -f1,2; fi
}

# defined NAME FILE: the number that a header gives a macro.
defined() { sed -n "s/^#define  *$1  *\([0-9][0-9]*\).*/\1/p" "$2" | head -n 1; }

# What follows .so. in a library's real name.
file_version() { readlink -f "$1" | sed -n 's/.*\.so\.//p'; }

# trace PROGRAM LIBRARY: has the image's own loader list what loading the library into the program
# would take. Nothing of either is run.
trace() { LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD=$2 "$LOADER" "$1" 2>&1; }

# Where the loader finds a library by its name.
find_library() { "$PROBE" find "$1"; }

# Every folder of Python packages, on sys.path or not.
site_folders() {
    {
        [ -z "$PYTHON" ] || "$PYTHON" -c 'import sys; print("\n".join(sys.path[1:]))' 2>/dev/null |
            grep -Ev '/(python[0-9.]*t?|lib-dynload|lib-tk|lib-old|plat-[^/]*)$'
        printf '%s\n' /usr/lib*/python*/*-packages /usr/local/lib*/python*/*-packages \
            /opt/*/lib/python*/site-packages /opt/*/envs/*/lib/python*/site-packages
    } | while read -r folder_; do [ ! -d "$folder_" ] || readlink -f "$folder_"; done | sort -u
}

# The system's cuDNN: its main library, of the wanted major version if there is one.
find_cudnn() {
    for major_ in ${WANT_CUDNN:+"${WANT_CUDNN%%.*}"} 9 8 7 6; do
        ! find_library "libcudnn.so.$major_" || return 0
    done
    return 1
}

# The cudnn.h that a compilation would include.
find_cudnn_header() {
    echo '#include <cudnn.h>' | "$(cxx)" -x c++ -M -MG -I"${NVCC%/bin/nvcc}/include" - 2>/dev/null |
        grep -oE '/[^ ]*/cudnn\.h' | head -n 1 | grep .
}

# The version in a cudnn.h, or from cuDNN 8 in the cudnn_version.h beside it.
cudnn_header_version() {
    file_=$(first_existing "${1%/*}/cudnn_version.h" "$1")
    echo "$(defined CUDNN_MAJOR "$file_").$(defined CUDNN_MINOR "$file_").$(defined CUDNN_PATCHLEVEL "$file_")"
}

# calls_library WHAT LIBRARY HEADER: links the C++ on standard input to the library, runs it, and
# holds the version that it prints to the name's. Its header is included where CUDA's own are there,
# as HAS_HEADER tells it.
calls_library() {
    home_=${CUDA_HOME:-/usr/local/cuda}
    # Some releases, such as cuTENSOR 1.7, do not load without a driver. Here the toolkit's stub is one.
    if ! find_library libcuda.so.1 >/dev/null && stub_=$(first_existing "$home_"/lib*/stubs/libcuda.so); then
        mkdir -p stub && ln -sf "$stub_" stub/libcuda.so.1
        export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$PWD/stub"
    fi
    if [ -n "$3" ] && [ -f "$home_/include/cuda_runtime.h" ]; then
        links_and_runs "$1" -DHAS_HEADER -std=c++17 -I"$home_/include" -include "$3" -l"$2"
    else
        links_and_runs "$1" -l"$2"
    fi
    loaded_=$(LD_TRACE_LOADED_OBJECTS=1 ./probe | sed -n "s|.*lib$2\.so[^ ]* => \([^ ]*\).*|\1|p")
    want_version "$1" "$WANT" "$(cat output)" "$loaded_"
    pass "$1 $(cat output), from $loaded_"
}
