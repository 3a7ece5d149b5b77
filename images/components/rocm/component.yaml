summary: ROCm, from the distribution where it has the version, else from AMD's apt repository
kind: step
order: 35
version: required
packaged:
  bookworm: [5.2.3]
  trixie: [5.7.1]
paths: {PATH: [/opt/rocm/bin]}
apt_only: true
