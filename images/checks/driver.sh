# shellcheck shell=sh
# The host's driver will be the one that is found. This runs with no GPU attached, so any libcuda
# in sight belongs to the image.
{
    echo "${LD_LIBRARY_PATH:-}" | tr : '\n' | sed 's/^/LD_LIBRARY_PATH:/'
    grep -H '^/' /etc/ld.so.conf /etc/ld.so.conf.d/*.conf 2>/dev/null
} >folders
while IFS=: read -r origin folder; do
    [ -d "$folder" ] || continue
    case $(readlink -f "$folder") in
    */stubs)
        ! first_existing "$folder"/libcuda.so* >/dev/null ||
            fail "the stubs in $folder are on the loader's path" "$origin" "error 34: CUDA driver is a stub library" \
                "take the folder out; for linking, LIBRARY_PATH is enough"
        ;;
    */compat | */compat/*)
        ! first_existing "$folder"/libcuda.so* >/dev/null ||
            fail "the compat driver in $folder is always ahead of the host's" "$origin" "error 803 on hosts with a newer driver" \
                "take the folder out; NVIDIA's container runtime adds it where it is needed"
        ;;
    esac
done <folders

{
    find_library libcuda.so.1
    find /usr/lib /usr/lib64 /usr/local/nvidia /usr/local/lib -xdev \
        \( -name 'libcuda.so.[0-9]*' -o -name 'libnvidia-ml.so.[0-9]*' -o -name 'libnvidia-ptxjitcompiler.so.*' \) \
        ! -path '*/stubs/*' ! -path '*/compat/*' 2>/dev/null
} | sort -u >baked
while read -r file; do
    flaw "a driver file is baked into the image" "$file" "error 34 or 803, or 'file exists' when the container starts" \
        "remove it, and the package that brought it"
done <baked

if [ -z "$(find /usr/local/cuda/compat/ -name 'libcuda.so.*' -type f -size +0 2>/dev/null)" ]; then
    if [ -n "${COMPAT_FOR:-}" ]; then
        flaw "the fleet's $COMPAT_FOR needs a compat driver, and the image has none" /usr/local/cuda/compat \
            "undefined symbols, or error 35, on those machines only" "install a cuda-compat package that holds its libraries"
    elif grep -qs '^Package: cuda-compat' /var/lib/dpkg/status; then
        warn "cuda-compat is installed, but holds no driver" /usr/local/cuda/compat "failures on hosts with an older driver" "reinstall it"
    fi
fi
pass "nothing stands ahead of the host's driver"
