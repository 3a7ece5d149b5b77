summary: Those releases of NCCL that conda-forge does not have, from NVIDIA's wheel
kind: part
order: 35
internal: true
prefix: /opt/nccl
wheel: nvidia-nccl-cu{cuda}
fits: {12: 2.16-2.17}
ldconfig: true
env: {USE_SYSTEM_NCCL: "1", NCCL_ROOT: "{prefix}"}
paths: {CPATH: ["{prefix}/include"], LIBRARY_PATH: ["{prefix}/lib"]}
