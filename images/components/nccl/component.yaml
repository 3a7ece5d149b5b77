summary: NCCL, from conda-forge
kind: part
order: 35
version: optional
needs: [cuda]
uses: [cuda]
ldconfig: true
env: {USE_SYSTEM_NCCL: "1", NCCL_ROOT: "{prefix}"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
fits: {9: 1-2.7, 10: 2-2.15, 11: 2.7-2.27, 12: 2.16-, 13: 2.27-}
instead: {version: nccl-wheel}
