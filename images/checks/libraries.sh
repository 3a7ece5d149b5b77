# shellcheck shell=sh
# CUDA's libraries and Python's extension modules can load. The image's own loader is asked, so
# RPATH, RUNPATH, $ORIGIN, LD_LIBRARY_PATH, ld.so.cache and symbol versions count as they will later.
[ -n "$LOADER" ] || skip "the image has no glibc loader"
count=0

# The driver's libraries come from the host.
troubles() {
    grep -E 'not found|ERROR|libcuda\.so.*/stubs/' |
        grep -Ev '^[[:space:]]*lib(cuda|nvidia-[a-z-]*|nvcuvid|nvoptix|nvcudla|nvdla[a-z_]*)\.so[.0-9]* => not found'
}

# examine FILE PROGRAM PRELOADED: PRELOADED are the folders whose libraries a framework loads first.
examine() {
    count=$((count + 1))
    # LD_PRELOAD cannot hold a space or a colon.
    case $1 in *[\ :]*) set -- "$1" "$1" "$3" "" ;; *) set -- "$1" "$2" "$3" "$1" ;; esac
    loaded=$(trace "$2" "$4")
    case $loaded in *"not found"* | *ERROR* | */stubs/*) ;; *) return ;; esac
    trouble=$(LD_LIBRARY_PATH=$3${LD_LIBRARY_PATH:-/nonexistent} trace "$2" "$4" | troubles | head -n 1)
    [ -n "$trouble" ] || return
    # Packages also ship plain libraries, one for each CUDA, and choose among them at run time.
    case $1 in *.cpython-* | *.abi3.so | */lib[cn][uvpc]*) ;; *) grep -qaE 'PyInit_|Py_InitModule' "$1" || return ;; esac
    case $trouble in
    *"=> not found"*)
        missing=$(echo "$trouble" | sed 's/^[[:space:]]*//; s/ =>.*//')
        found="needs $missing, which the loader does not find" later="$missing: cannot open shared object file"
        ;;
    */stubs/*) found="would load a stub in place of the driver" later="error 34: CUDA driver is a stub library" ;;
    *) found="cannot load: ${trouble#*: }" later="ImportError: ${trouble#*: }" ;;
    esac
    if echo "$1" | grep -qEf "$CHECKS/lib/optional-libraries.txt"; then say=warn; else say=flaw; fi
    $say "${1##*/} $found" "$1" "$later" "install a build of it for this image's CUDA and system, or what it needs"
}

for folder in /usr/local/cuda/lib64 "${CUDA_HOME:-/nonexistent}/lib64" "${CONDA:-/nonexistent}/lib" \
    "${CONDA:-/nonexistent}"/targets/*/lib /usr/lib/*-linux-gnu /usr/lib64 "${NCCL_ROOT:-/nonexistent}/lib" \
    "$(dirname "$(find_cudnn || echo /nonexistent/x)")"; do
    [ ! -d "$folder" ] || find "$(readlink -f "$folder")" -maxdepth 1 -type f \
        \( -name 'libcu*.so*' -o -name 'libnv*.so*' -o -name 'libnpp*.so*' -o -name 'libnccl*.so*' \) ! -name 'libcurl*' ! -name 'libcups*'
done | sort -u >files
while read -r file; do examine "$file" /bin/sh "${CONDA:+$CONDA/lib:}"; done <files

site_folders >sites
while read -r site; do
    # A module is loaded into its own Python, whose RPATH then counts too.
    program=$(first_existing "${site%/lib*/python*}/bin/$(basename "${site%/*}")" /bin/sh)
    frameworks=$(printf '%s:' "$site"/torch/lib "$site"/nvidia/*/lib "$site"/tensorflow "$site"/tensorflow/python "$site"/tensorrt_libs)
    find "$site" -type f -name '*.so' >files 2>/dev/null
    while read -r file; do
        package=${file#"$site"/}
        package=$site/${package%%/*}
        examine "$file" "$program" "$frameworks$package:$package/lib:$package/lib64:$package.libs:"
    done <files
done <sites
pass "$count libraries and modules can load"
