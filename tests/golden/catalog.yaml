version: 1
fleet: [{name: train, arch: sm_80, driver: "580.65.06"}]
aliases: {py3: py3.10}
labels: [asan]
images:
  - ci-linux-jammy
  - ci-linux-jammy-py3-clang15-asan
  - {name: pytorch-linux-bionic-cuda11.2-cudnn8-py3.8-gcc9, with: [protobuf, db, vision]}
  - name: ci-linux-jammy-cuda12.4-cudnn9-py{py}-gcc11
    matrix: {py: [3.11, 3.12]}
    with: [nccl, cmake]
    env: {GREETING: 'a "b" $HOME'}
  - {name: own-linux-jammy-cuda12.4-cudnn9, dockerfile: plain/Dockerfile, args: {WORD: one}}
  - {name: mounts-linux-jammy, dockerfile: mounts/Dockerfile}
  - {name: heredoc-linux-jammy, dockerfile: heredoc/Dockerfile}
