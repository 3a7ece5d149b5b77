# shellcheck shell=sh
ndk=${ANDROID_NDK:-/opt/ndk}
# The NDK records r19c as 19.2: its letters count from a.
revision=$(sed -n 's/^Pkg.Revision *= *//p' "$ndk/source.properties")
letter=$(echo abcdefghij | cut -c "$(($(echo "${revision:-0.0}" | cut -d. -f2) + 1))")
want_version "the NDK" "$WANT" "r${revision%%.*}$letter" "$ndk/source.properties"
echo 'int main(void) { return 0; }' >probe.c
try "the NDK cannot build" "Android builds fail" "reinstall the NDK" \
    "$ndk/toolchains/llvm/prebuilt/linux-x86_64/bin/aarch64-linux-android21-clang" probe.c -o probe
pass "NDK $revision builds for arm64"
