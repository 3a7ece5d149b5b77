# The 26 images of PyTorch's CI in February 2021. NVIDIA has since deleted most of their bases.
version: 1
aliases: {py3: py3.6}
labels: [asan, onnx]
images:
  - {name: pytorch-linux-xenial-py3.8, gcc: 7}
  - {name: pytorch-linux-xenial-py3.6-gcc5.4, gcc: 5, with: &docs [protobuf, db, vision, katex]}
  - {name: pytorch-linux-xenial-py3.6-gcc7.2, gcc: 7}
  - {name: pytorch-linux-xenial-py3.6-gcc7, with: &usual [protobuf, db, vision]}

  - {name: pytorch-linux-xenial-cuda9.2-cudnn7-py3-gcc5.4, gcc: 5, with: *usual}
  - name: pytorch-linux-xenial-cuda{cuda}-cudnn7-py3-gcc7
    matrix: {cuda: [9.2, 10]}
    with: *usual
  - name: pytorch-linux-xenial-cuda{cuda}-cudnn7-py3-gcc7
    matrix: {cuda: [10.1, 10.2]}
    with: *docs
  - {name: pytorch-linux-xenial-cuda11.0-cudnn8-py3-gcc7, with: *docs}
  - {name: pytorch-linux-xenial-cuda11.2-cudnn8-py3-gcc7, cuda: 11.2.0, with: *docs}

  - {name: pytorch-linux-xenial-py3-clang5-asan, clang: "5.0", with: *usual}
  - {name: pytorch-linux-xenial-py3-clang7-onnx, with: *usual}
  - name: pytorch-linux-xenial-py3-clang5-android-ndk-r19c
    clang: "5.0"
    with: [protobuf, llvmdev9, cmake3.7.0, ninja1.9.0, gradle4.10.3]
  - {name: pytorch-linux-xenial-py3.6-clang7, with: *usual}

  # PyTorch had Vulkan 1.2.148 with SwiftShader. This is conda-forge's, with Mesa's software driver.
  - {name: pytorch-linux-bionic-py3.6-clang9, with: [protobuf, db, vision, vulkan]}
  - {name: pytorch-linux-bionic-py3.8-gcc9, with: *usual}

  # nvcc 10.2 accepts neither of these compilers, so it gets one of its own.
  - {name: pytorch-linux-bionic-cuda10.2-cudnn7-py3.6-clang9, nvcc_host: gcc7, with: *usual}
  - {name: pytorch-linux-bionic-cuda10.2-cudnn7-py3.8-gcc9, nvcc_host: gcc7, with: *usual}
  - name: pytorch-linux-bionic-cuda11.0-cudnn8-py{py}-gcc9
    matrix: {py: [3.6, 3.8]}
    with: *docs
  - name: pytorch-linux-bionic-cuda11.2-cudnn8-py{py}-gcc9
    matrix: {py: [3.6, 3.8]}
    cuda: 11.2.0
    with: *docs

  - name: pytorch-linux-bionic-rocm{rocm}-py3.6
    matrix: {rocm: [3.9, "3.10", 4.0.1]}
    with: *usual
