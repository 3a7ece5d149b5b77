# shellcheck shell=bash
# The profile is read by every nvcc. The variables that do the same came only with CUDA 11.5.
echo "compiler-bindir = $HOST_COMPILER" >>/usr/local/cuda/bin/nvcc.profile
