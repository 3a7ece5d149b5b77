# shellcheck shell=bash
# Every nvcc reads its profile; the variables that do the same came only with CUDA 11.5. The profile
# names a folder in which nvcc looks for gcc and g++, and it then asks them what they really are.
mkdir -p "$PREFIX"
printf '#!/bin/sh\nexec %s/cc "$@"\n' "${HOST_COMPILER%/*}" >"$PREFIX/gcc"
printf '#!/bin/sh\nexec %s "$@"\n' "$HOST_COMPILER" >"$PREFIX/g++"
chmod +x "$PREFIX"/*
printf '\ncompiler-bindir = %s\n' "$PREFIX" >>/usr/local/cuda/bin/nvcc.profile
