# shellcheck shell=bash disable=SC2154 # /compile/settings and /compile/options set the variables.
# Builds what project_compile.sh has got ready. It lies at /compile/run.
#
#   run NAME            leaves the wheel in /solved/SHA256
#   run NAME describe   only leaves pip's report on its metadata in /compile/report.json
set -euo pipefail
exec 2>&1
# shellcheck source=/dev/null
. /compile/settings && . /compile/options
if [ -z "${IMGCTL_COMPILING:-}" ]; then
    exec /usr/bin/env -i "${variables[@]}" HOME=/compile/home IMGCTL_COMPILING=1 "${activation[@]}" bash -p /compile/run "$@"
fi

# In bytes, within the container's own limit.
free_memory() {
    local free file limit
    free=$(($(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo) * 1024))
    for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
        limit=$(cat "$file" 2>/dev/null) || continue
        [[ ! $limit =~ ^[0-9]+$ ]] || ((limit >= free)) || free=$limit
    done
    echo "$free"
}

# One nvcc on flash-attn's templates takes up to 5 GiB.
count_jobs() {
    local jobs=$(($(free_memory) / (5 << 30))) cores
    cores=$(env -u OMP_NUM_THREADS nproc)
    echo $((jobs < 1 ? 1 : jobs > cores ? cores : jobs))
}

# Other builders than torch's want the architectures in forms of their own. flash-attn knows only
# the first of each generation.
tell_architectures() {
    local numbers
    [[ ${TORCH_CUDA_ARCH_LIST:-} =~ ^[0-9] ]] || return 0
    numbers=$(sed 's/+PTX//g; s/\.//g' <<<"$TORCH_CUDA_ARCH_LIST" | tr -s '; ' '\n')
    : "${CUDAARCHS:=$(paste -sd';' <<<"$numbers")}" "${NVTE_CUDA_ARCHS:=$CUDAARCHS}"
    : "${FLASH_ATTN_CUDA_ARCHS:=$(sed -E 's/[0-9][a-z]?$/0/' <<<"$numbers" | sort -un | paste -sd';')}" "${FORCE_CUDA:=1}"
    export CUDAARCHS NVTE_CUDA_ARCHS FLASH_ATTN_CUDA_ARCHS FORCE_CUDA
}

# ninja counts its steps, and CMake's makefiles their percent.
show_progress() {
    local line
    while IFS= read -r line || [ -n "$line" ]; do
        echo "$line"
        [[ ! $line =~ ^\ *\[\ *([0-9]+/[0-9]+|[0-9]+%)\] ]] || echo "@imgctl:progress ${BASH_REMATCH[1]}"
    done
}

mkdir -p "$HOME"
export PATH=/compile/env/bin:$prefix/bin:$PATH VIRTUAL_ENV=/compile/env
for setting in ${more_variables[@]+"${more_variables[@]}"}; do export "${setting?}"; done
: "${MAX_JOBS:=$(count_jobs)}" "${CMAKE_BUILD_PARALLEL_LEVEL:=$MAX_JOBS}" "${NVCC_THREADS:=1}"
export MAX_JOBS CMAKE_BUILD_PARALLEL_LEVEL NVCC_THREADS
# These would first try to download a wheel that no lock covers.
export FLASH_ATTENTION_FORCE_BUILD=TRUE MAMBA_FORCE_BUILD=TRUE CAUSAL_CONV1D_FORCE_BUILD=TRUE
tell_architectures

cd -P /compile/source
pip=(python -m pip --disable-pip-version-check --no-cache-dir)
options=(--no-deps --no-index --no-build-isolation ${more_options[@]+"${more_options[@]}"} .)
[ "${2:-}" != describe ] || exec "${pip[@]}" install --dry-run --ignore-installed --report /compile/report.json "${options[@]}"

echo "@imgctl:progress $MAX_JOBS at a time${TORCH_CUDA_ARCH_LIST:+, for $TORCH_CUDA_ARCH_LIST}"
rm -rf /compile/wheel /solved
if ! "${pip[@]}" wheel -v -w /compile/wheel "${options[@]}" 2>&1 | tee /compile/log | show_progress; then
    # pip ends with a page about itself, so the compiler's own words come once more.
    echo @imgctl:explanation
    grep -aE -m 12 '(error|Error)( #[0-9A-Z-]+)?: |Killed|No such file' /compile/log | cut -c1-300 || tail -n 12 /compile/log
    exit 1
fi
hash=$(sha256sum /compile/wheel/*.whl | cut -d' ' -f1)
mkdir -p "/solved/$hash"
mv /compile/wheel/*.whl "/solved/$hash/"
