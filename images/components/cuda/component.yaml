summary: The CUDA toolkit on a plain base; from conda-forge for 12 and newer, else from NVIDIA's installer
kind: part
order: 20
version: required
prefix: /usr/local/cuda-{version}
ldconfig: true
env:
  NVIDIA_VISIBLE_DEVICES: all
  NVIDIA_DRIVER_CAPABILITIES: compute,utility
paths:
  PATH: [/usr/local/cuda/bin]
  LIBRARY_PATH: [/usr/local/cuda/lib64/stubs]
  LD_LIBRARY_PATH: [/usr/local/nvidia/lib, /usr/local/nvidia/lib64]
instead: {toolkit: cuda-pieces}
