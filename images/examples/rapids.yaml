# The 104 CI images of RAPIDS in August 2026, each for two platforms, under the tags that its users pull.
version: 1
registry: registry.example.com/ci
compression: zstd
defaults:
  platforms: [linux/amd64, linux/arm64]
  user: root
  with: [sccache]
  apt: [jq, wget, zip]
  dnf: [jq, wget, zip]
  conda: [gh]
  pip: [awscli]
images:
  # For building and testing conda packages, and for testing wheels.
  - &small
    name: "{kind}-linux-{os}-cuda{cuda}-py{py}-base"
    matrix:
      kind: [ci-conda, citestwheel]
      os: [rockylinux8, ubuntu22.04, ubuntu24.04, ubuntu26.04]
      cuda: [12.2.2, 12.9.2, 13.0.3, 13.3.0]
      py: [3.11, 3.12, 3.13, 3.14]
    exclude:
      - {os: ubuntu24.04, cuda: 12.2.2}
      - {os: ubuntu26.04, cuda: 12.2.2}
      - {os: ubuntu26.04, cuda: 12.9.2}
      - {os: ubuntu26.04, cuda: 13.0.3}
      - {os: ubuntu26.04, py: 3.14} # It is below, with one more tag.
    tags: ["registry.example.com/rapidsai/{kind}:cuda{cuda}-{os}-py{py}"]
  - <<: *small
    matrix: {kind: [ci-conda, citestwheel], os: [ubuntu26.04], cuda: [13.3.0], py: [3.14]}
    exclude: []
    tags:
      - "registry.example.com/rapidsai/{kind}:cuda{cuda}-{os}-py{py}"
      - "registry.example.com/rapidsai/{kind}:latest"

  # For building wheels, on the oldest glibc that they are to run on.
  - &wheel
    name: ci-wheel-linux-rockylinux8-cuda{cuda}-py{py}-gcc14
    matrix: {cuda: [12.9.2, 13.3.0], py: [3.11, 3.12, 3.13, 3.14]}
    exclude: [{cuda: 13.3.0, py: 3.14}]
    pip: [auditwheel, twine, wheel]
    tags: ["registry.example.com/rapidsai/ci-wheel:cuda{cuda}-rockylinux8-py{py}"]
  - <<: *wheel
    matrix: {cuda: [13.3.0], py: [3.14]}
    exclude: []
    tags:
      - "registry.example.com/rapidsai/ci-wheel:cuda{cuda}-rockylinux8-py{py}"
      - "registry.example.com/rapidsai/ci-wheel:latest"
