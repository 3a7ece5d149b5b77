# shellcheck shell=sh
# A cuDNN that came in a Python wheel does not mix with the system's.
site_folders | while read -r site; do ls -d "$site"/nvidia/cudnn/lib/libcudnn.so.? "$site"/torch/lib/libcudnn.so.? 2>/dev/null; done >wheels
[ -s wheels ] || skip "no wheel brings a cuDNN"
system=$(find_cudnn) || pass "the only cuDNN is a wheel's"
system_home=$(dirname "$(readlink -f "$system")")
system_version=$(file_version "$system")

while read -r wheel; do
    home=${wheel%/*}
    [ "$(dirname "$(readlink -f "$wheel")")" != "$system_home" ] || continue
    if [ -f "$home/../include/cudnn_version.h" ]; then
        version=$(cudnn_header_version "$home/../include/cudnn.h")
    else
        version=$(basename "$(first_existing "$home"/../../../nvidia_cudnn_cu*.dist-info)" .dist-info | cut -s -d- -f2 | cut -d. -f1-3)
    fi
    [ "$version" != "$system_version" ] || continue
    found="a wheel has cuDNN ${version:-${wheel##*.}}, and the system $system_version"
    later="CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH at the first convolution"
    lacking=$(cd "$system_home" && for name in libcudnn*.so."${wheel##*.}"; do
        [ ! -e "$name" ] || [ -e "$home/$name" ] || echo "$name"
    done)
    case ${wheel##*.}:${LD_LIBRARY_PATH:-}: in
    "${system##*.}"*:"${system%/*}":* | "${system##*.}"*:"${system%/*}"/:*)
        flaw "$found, which LD_LIBRARY_PATH puts first" "$wheel" "$later" "take ${system%/*} off LD_LIBRARY_PATH, or use one version"
        ;;
    *)
        if [ -n "$lacking" ]; then
            flaw "$found; the wheel lacks $lacking, so the system's would be loaded" "$home" "$later" "use one version, or remove the system's"
        else
            warn "$found" "$wheel" "extensions are compiled against one and run with the other" "use one version"
        fi
        ;;
    esac
done <wheels
pass "the wheel's cuDNN and the system's do not mix"
