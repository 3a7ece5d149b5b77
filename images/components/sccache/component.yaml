summary: sccache from conda-forge, as CMake's compiler launcher
kind: part
version: optional
prefix: /opt/cache
env:
  CMAKE_C_COMPILER_LAUNCHER: sccache
  CMAKE_CXX_COMPILER_LAUNCHER: sccache
  CMAKE_CUDA_COMPILER_LAUNCHER: sccache
paths: {PATH: ["{prefix}/bin"]}
