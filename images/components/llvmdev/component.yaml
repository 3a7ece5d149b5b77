summary: LLVM's headers and libraries, from conda-forge
kind: part
version: optional
prefix: /opt/llvm
env: {USE_LLVM: "{prefix}", LLVM_DIR: "{prefix}/lib/cmake/llvm"}
