# shellcheck shell=bash
CONDA_OVERRIDE_CUDA=$CUDA_VERSION conda_install "$PREFIX" "magma${VERSION:+=$VERSION}" "cuda-version=$CUDA_VERSION"
