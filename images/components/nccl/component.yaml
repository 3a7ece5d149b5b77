summary: NCCL, from conda-forge
kind: part
order: 35
version: optional
needs: [cuda]
uses: [cuda]
ldconfig: true
env: {USE_SYSTEM_NCCL: "1", NCCL_ROOT: "{prefix}"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
