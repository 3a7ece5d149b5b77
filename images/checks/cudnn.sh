# shellcheck shell=sh
# cuDNN is whole and single, and is the version in the name. Its main library opens the others only
# at first use, so a program that links and starts proves nothing about them.
if ! main=$(find_cudnn); then
    [ -n "${WANT_CUDNN:-}" ] || skip "the image has no cuDNN outside Python's packages"
    fail "the loader finds no cuDNN" "libcudnn.so.${WANT_CUDNN%%.*}" "libcudnn: cannot open shared object file" \
        "install cuDNN $WANT_CUDNN, and run ldconfig"
fi
major=${main##*.so.}
home=$(dirname "$(readlink -f "$main")")
version=$(file_version "$main")

case $major in
[67]) parts= ;;
8) parts="ops_infer ops_train cnn_infer cnn_train adv_infer adv_train" ;;
*)
    parts="graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled"
    # Later releases have more, which they name in these two.
    for part in engines_tensor_ir ext; do
        ! grep -qsaF "libcudnn_$part.so" "$main" "$home/libcudnn_graph.so.$major" || parts="$parts $part"
    done
    ;;
esac

set -- "$main"
for part in $parts; do
    name=libcudnn_$part.so.$major
    if ! path=$(find_library "$name" || first_existing "$home/$name"); then
        flaw "$name is missing" "$home/$name" "an abort at the first convolution: Could not load library $name" "reinstall cuDNN $version"
    elif [ "$(dirname "$(readlink -f "$path")")" != "$home" ] || [ "$(file_version "$path")" != "$version" ]; then
        flaw "$name is loaded from $(readlink -f "$path"), not from cuDNN $version in $home" "$path" \
            "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH, or an undefined symbol" "keep one cuDNN on the loader's path"
    else
        set -- "$@" "$path"
    fi
done

for path; do
    LD_WARN=1 LD_BIND_NOW=1 trace /bin/sh "$path" >loaded || echo "the loader crashed: error" >>loaded
    trouble=$(grep -E 'not found|undefined symbol|error|ERROR' loaded | grep -v 'libcuda\.so' | head -n 1)
    [ -z "$trouble" ] || fail "${path##*/} cannot load: $trouble" "$path" "an abort at cuDNN's first use" \
        "reinstall cuDNN $version for this CUDA, with cuBLAS and zlib"
done

if cxx >/dev/null; then
    try "cannot build the cuDNN probe" "no C++ builds" "repair the compiler" "$(cxx)" "$SMOKE/cudnn_load.cpp" -o load -ldl
    try "cuDNN's libraries do not belong together" "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH" "reinstall cuDNN $version" ./load "$@"
    version=$(sed -n 's/^version //p' output)
    built_for=$(sed -n 's/^cuda //p' output)
    cuda=$(image_cuda)
    [ -z "$cuda" ] || [ "$built_for" = "${cuda%%.*}" ] ||
        flaw "cuDNN $version was built for CUDA $built_for, and the image has $cuda" "$main" \
            "cuBLAS or NVRTC of the other CUDA is not found at run time" "install the build for CUDA ${cuda%%.*}"
    if header=$(find_cudnn_header); then
        declared=$(cudnn_header_version "$header")
        [ "$declared" = "$version" ] ||
            flaw "the cuDNN header says $declared, but the library is $version" "$(first_existing "${header%/*}/cudnn_version.h" "$header")" \
                "frameworks built here abort on their cuDNN version check" "install header and library from one release"
    fi
fi

# Only whatever installed it knows the fourth part of the version.
for recorded in "$(cat "$home/../version.txt" 2>/dev/null)" \
    "$(basename "$home"/../conda-meta/cudnn-*.json | cut -d- -f2)" \
    "$(dpkg-query -W -f '${Version}\n' 'libcudnn[0-9]*' 2>/dev/null | grep -m 1 .)" "${NV_CUDNN_VERSION:-}" "${CUDNN_VERSION:-}"; do
    case $recorded in "$version".*) version=${recorded%%-*} ;; esac
done
want_version cuDNN "${WANT_CUDNN:-}" "$version" "$main"
pass "cuDNN $version: $# libraries load from $home"
