# shellcheck shell=sh
# The toolkit is the release in the name.
found=$(image_cuda)
[ -z "$found" ] || fact cuda "$found"
need_nvcc
want_version CUDA "$(echo "${WANT_CUDA:-}" | cut -d. -f1,2)" "$found" "$NVCC"

# nvcc does not know the release's patch number.
release=$(cat /usr/local/cuda/release.txt 2>/dev/null || echo "${CUDA_VERSION:-}")
case ${WANT_CUDA:-} in *.*.*)
    [ -n "$release" ] || { warn "nothing in the image states the patch of CUDA $found" "$NVCC" "" "set CUDA_VERSION" && exit; }
    want_version CUDA "$WANT_CUDA" "$release" "the variable CUDA_VERSION"
    ;;
esac
pass "CUDA ${release:-$found}"
