# shellcheck shell=sh
# The GPU code that the image ships can run on every machine of the fleet. NVIDIA's own libraries
# are left out: they cover what their toolkit does.
cxx >/dev/null || skip "the image has no C++ compiler to build the probe with"
try "cannot build the probe" "no C++ builds" "repair the compiler" "$(cxx)" "$SMOKE/fatbin.cpp" -o fatbin
find / -xdev -type f \( -name '*.so' -o -name '*.so.*' \) 2>/dev/null |
    grep -Ev '/nsight[^/]*/|/compute-sanitizer/|/nvidia/|/lib(cu(blas|dnn|fft|file|inj|pti|rand|solver|sparse|tensor|da)|nv|npp|nccl)[^/]*$' >files
# shellcheck disable=SC2086 # It is a list.
./fatbin $FLEET_ARCHS <files >output
while read -r verdict arch targets file; do
    [ "$verdict" != lacks ] || flaw "${file##*/} has code for $targets only, and the fleet has sm_$arch" "$file" \
        "no kernel image is available for execution on the device" "install a build for sm_$arch, or one with PTX"
done <output
pass "$(grep -c '^has' output) libraries with GPU code suit the fleet"
