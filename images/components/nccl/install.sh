# shellcheck shell=bash
conda_pick "$PREFIX" nccl "nccl${VERSION:+=$VERSION}" "cuda-version=$CUDA_VERSION"
add_library_folder "$PREFIX/lib"
