# shellcheck shell=sh
# An installed framework was built for the image's CUDA.
cuda=$(image_cuda)
cuda=${cuda:-${WANT_CUDA:-}}
seen=

# built_for FRAMEWORK CUDA FILE
built_for() {
    seen="$seen, $1 for CUDA ${2:-none}"
    [ -z "$2" ] || fact cuda "${cuda:-$2}"
    if [ -z "$cuda" ]; then
        return
    elif [ -z "$2" ]; then
        flaw "$1 is a CPU-only build" "$3" "$1 finds no GPU, and jobs crawl or fail" "install its build for CUDA $cuda"
    elif [ "${2%%.*}" != "${cuda%%.*}" ]; then
        flaw "$1 was built for CUDA $2, and the image has $cuda" "$3" "extensions refuse to build: the CUDA versions mismatch" \
            "install its build for CUDA $cuda"
    elif ! version_matches "$2" "$cuda" && ! version_matches "$cuda" "$2"; then
        warn "$1 was built for CUDA $2, and the image has $cuda" "$3" "a warning from every extension build" "install its build for CUDA $cuda"
    fi
}

site_folders >sites
while read -r site; do
    file=$site/torch/version.py
    [ ! -f "$file" ] || built_for torch "$(sed -n "s/^cuda[^=]*= *['\"]\([0-9.]*\).*/\1/p" "$file")" "$file"
    file=$site/tensorflow/python/platform/build_info.py
    [ ! -f "$file" ] || built_for tensorflow "$(sed -n "s/.*'cuda_version'[,:] *'\([0-9.]*\).*/\1/p" "$file")" "$file"
    for file in "$site"/jax_cuda[0-9]*_plugin "$site"/cupy_cuda[0-9]*x-*.dist-info; do
        [ ! -e "$file" ] || built_for "$(basename "$file" | cut -d_ -f1)" "$(basename "$file" | sed 's/^[a-z]*_cuda\([0-9]*\).*/\1/')" "$file"
    done
done <sites
[ -n "$seen" ] || skip "no framework is installed"
if [ -n "$PYTHON" ] && "$PYTHON" -c 'import importlib.util as u; exit(not u.find_spec("torch"))' 2>/dev/null; then
    try "torch cannot be imported" "import torch fails in every job" "reinstall torch and the libraries that it needs" "$PYTHON" -c 'import torch'
fi
pass "${seen#, }"
