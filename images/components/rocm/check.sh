# shellcheck shell=sh
need_program hipcc
if [ -f /opt/rocm/.info/version ]; then
    file=/opt/rocm/.info/version
    found=$(cut -d- -f1 $file)
else
    file=$(command -v hipcc)
    found=$(dpkg-query -W -f '${Version}' hipcc 2>/dev/null | cut -d- -f1)
fi
want_version ROCm "$WANT" "$found" "$file"
try "hipcc cannot compile a kernel" "no HIP code builds" "reinstall ROCm" hipcc --offload-arch=gfx906 "$SMOKE/kernel.hip" -o kernel
pass "ROCm $found compiles a kernel"
