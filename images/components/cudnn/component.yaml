summary: cuDNN, where the base has none that suits; from conda-forge, else from NVIDIA's archives
kind: part
order: 30
version: required
needs: [cuda]
uses: [cuda]
ldconfig: true
env: {CUDNN_ROOT: "{prefix}", CUDNN_INCLUDE_DIR: "{prefix}/include", CUDNN_LIB_DIR: "{prefix}/lib"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
