# yaml-language-server: $schema=catalog.schema.json
# The catalog that applies where there is no workspace. `imgctl init` starts one of your own.
version: 1
images:
  - name: pytorch-linux-jammy-cuda{cuda}-cudnn9-py{py}-gcc11
    matrix: {cuda: [12.6, 12.8, 13.0], py: [3.10, 3.12]}
  - pytorch-linux-noble-cuda13.0-cudnn9-py3.13-gcc13
  - pytorch-linux-jammy-py3.10-gcc11
  - pytorch-linux-jammy-py3.12-clang18
  - pytorch-linux-noble-rocm6.4-py3.12
