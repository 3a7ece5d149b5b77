# The 14 images with CUDA in PyTorch's CI of 2026, under its own names, which it uses as tags.
version: 1
registry: registry.example.com/ci
labels: [inductor-benchmarks, vllm, pallas, linter, halide, triton-cpu]
defaults:
  gcc: 11
  tags: ["registry.example.com/pytorch/ci-image:{name}"]
images:
  # "py3" is Ubuntu's own 3.10.
  - &usual
    name: pytorch-linux-jammy-cuda12.8-cudnn9-py3-gcc11
    cuda: 12.8.1
    python: "3.10"
    python_from: distribution
    with: &libraries [nccl, cusparselt, nvshmem, katex]
    apt: [g++-mingw-w64-x86-64-posix]
    pip: [triton]
  - {<<: *usual, name: pytorch-linux-jammy-cuda13.0-cudnn9-py3-gcc11, cuda: 13.0.2}
  - {<<: *usual, name: pytorch-linux-jammy-cuda13.2-cudnn9-py3-gcc11, cuda: 13.2.1}
  # NVIDIA has no image of 13.4.0, so the toolkit is installed on plain Ubuntu.
  - <<: *usual
    name: pytorch-linux-jammy-cuda13.4-cudnn9-py3-gcc11
    cuda: 13.4.0
    with: [cuda, nccl, cusparselt, nvshmem, katex]

  - &newer
    <<: *usual
    name: pytorch-linux-jammy-cuda13.0-cudnn9-py3.12-gcc11
    cuda: 13.0.2
    python: 3.12
    python_from: conda
  - {<<: *newer, name: pytorch-linux-jammy-cuda13.2-cudnn9-py3.12-gcc11, cuda: 13.2.1}
  - {<<: *newer, name: pytorch-linux-jammy-cuda13.0-cudnn9-py3.12-gcc11-vllm, apt: []}

  - name: "{plain}-inductor-benchmarks"
    from: "{plain}"
    matrix:
      plain:
        - pytorch-linux-jammy-cuda13.0-cudnn9-py3-gcc11
        - pytorch-linux-jammy-cuda13.2-cudnn9-py3-gcc11
        - pytorch-linux-jammy-cuda13.0-cudnn9-py3.12-gcc11
    pip: [pandas, scipy, transformers]

  - {name: pytorch-linux-jammy-cuda12.8-py3.12-pallas, cuda: 12.8.1, pip: ["jax[cuda12]", triton]}
  - {name: pytorch-linux-jammy-py3.12-halide, cuda: 12.6, pip: [halide, triton]}
  - {name: pytorch-linux-jammy-py3.12-triton-cpu, cuda: 12.6}
  - {name: pytorch-linux-jammy-cuda13.0-cudnn9-py3.10-linter, cuda: 13.0.2, clang: 18, python_from: distribution}
