summary: The pieces of CUDA that an entry's `toolkit` names, from conda-forge
kind: part
order: 20
internal: true
prefix: /usr/local/cuda-{version}
uses: [cuda]
ldconfig: true
env:
  NVIDIA_VISIBLE_DEVICES: all
  NVIDIA_DRIVER_CAPABILITIES: compute,utility
paths:
  PATH: [/usr/local/cuda/bin]
  LIBRARY_PATH: [/usr/local/cuda/lib64/stubs]
  LD_LIBRARY_PATH: [/usr/local/nvidia/lib, /usr/local/nvidia/lib64]
