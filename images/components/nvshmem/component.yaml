summary: NVSHMEM, from NVIDIA's wheel
kind: part
order: 37
version: optional
labels_first: '.*'
needs: [cuda]
wheel: nvidia-nvshmem-cu{cuda}
fits: {11: 3.1.7-3.2.5, 12: 3.1.7-, 13: 3.3.20-}
ldconfig: true
env: {NVSHMEM_HOME: "{prefix}"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
