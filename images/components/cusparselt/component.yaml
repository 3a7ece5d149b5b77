summary: cuSPARSELt, from NVIDIA's wheel
kind: part
order: 37
version: optional
labels_first: '.*'
needs: [cuda]
wheel: nvidia-cusparselt-cu{cuda}
fits: {12: 0.6.2-0.8.1, 13: 0.8-}
ldconfig: true
env: {CUSPARSELT_ROOT: "{prefix}"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
