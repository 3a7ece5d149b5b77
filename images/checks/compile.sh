# shellcheck shell=sh
# Code of the kind that users write compiles: Thrust, CUB, <functional> and <cmath>.
need_nvcc
set --
case $(nvcc_version "$NVCC") in 9.* | 10.*) set -- -std=c++14 ;; esac
try "real CUDA code does not compile" "builds of CUDA extensions fail in headers" \
    "take any second CUB or Thrust off the include path, or give nvcc a compiler and glibc that suit it" \
    run_nvcc "$@" -c "$SMOKE/real_code.cu" -o real_code.o
pass "Thrust, CUB, <functional> and <cmath> compile"
