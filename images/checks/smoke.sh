# shellcheck shell=sh
# nvcc compiles and links a program, against cuDNN if there is one, and the program runs.
need_nvcc
set --
if [ -n "${WANT_CUDNN:-}" ] || find_cudnn_header >/dev/null; then set -- -DWITH_CUDNN -lcudnn; fi
try "nvcc cannot build a program" "every CUDA build fails" \
    "install what is missing, or give nvcc a compiler that it accepts (nvcc_host)" run_nvcc "$SMOKE/smoke.cu" -o smoke "$@"
try "the program that nvcc built fails" "CUDA programs fail at start" \
    "install one whole CUDA and cuDNN, where the loader finds them" ./smoke
pass "$(cat output)"
