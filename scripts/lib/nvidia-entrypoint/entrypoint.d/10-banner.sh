# shellcheck shell=bash
printf '\n==========\n== %s ==\n==========\n\nCUDA Version %s\n' "$NVIDIA_PRODUCT_NAME" "$CUDA_VERSION"
