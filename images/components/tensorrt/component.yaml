summary: TensorRT's libraries, without headers, from NVIDIA's wheel
kind: part
order: 37
version: optional
labels_first: '.*'
needs: [cuda]
wheel: tensorrt-cu{cuda}-libs
fits: {11: 10.0-10.13, 12: 10.0-, 13: 10.13.2-}
ldconfig: true
env: {TENSORRT_ROOT: "{prefix}"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
