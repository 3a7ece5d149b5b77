summary: Clang, from the distribution where it has the version, else from conda-forge
kind: part
order: 45
version: required
prefix: /opt/clang-{major}
packaged:
  xenial: [3.8, 3.9, 4.0, 5.0, 6.0, 8.0]
  bionic: [3.9, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0]
  focal: [6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0]
  jammy: [11.1, 12.0, 13.0, 14.0, 15.0]
  noble: [14.0, 15.0, 16.0, 17.0, 18.1]
  buster: [6.0, 7.0]
  bullseye: [9.0, 11.0, 13.0]
  bookworm: [13.0, 14.0, 15.0, 16.0]
  trixie: [17.0, 18.1, 19.1]
env: {CC: "{prefix}/bin/clang", CXX: "{prefix}/bin/clang++"}
paths: {PATH: ["{prefix}/bin"]}
