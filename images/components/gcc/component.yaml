summary: GCC, from the distribution where it has the version, else from conda-forge
kind: part
order: 40
version: required
prefix: /opt/gcc-{major}
packaged:
  trusty: [4.8]
  xenial: [4.8, 4.9, 5.4]
  artful: [7.2]
  bionic: [4.8, 5.5, 6.5, 7.5, 8.4]
  focal: [7.5, 8.4, 9.4, 10.5]
  jammy: [9.5, 10.5, 11.4, 12.3]
  noble: [9.5, 10.5, 11.5, 12.4, 13.3, 14.2]
  resolute: [15.2]
  buster: [7.4, 8.3]
  bullseye: [9.3, 10.2]
  bookworm: [11.3, 12.2]
  trixie: [12.4, 13.3, 14.2]
env: {CC: "{prefix}/bin/gcc", CXX: "{prefix}/bin/g++"}
paths: {PATH: ["{prefix}/bin"]}
instead: {rpm: gcc-toolset}
