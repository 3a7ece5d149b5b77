summary: cuTENSOR, from NVIDIA's wheel
kind: part
order: 37
version: optional
labels_first: '.*'
needs: [cuda]
wheel: cutensor-cu{cuda}
fits: {11: 1.6-2.2, 12: 1.6.2-, 13: 2.3-}
ldconfig: true
env: {CUTENSOR_ROOT: "{prefix}"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
