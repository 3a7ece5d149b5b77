summary: CMake, from conda-forge where that has the version, else built from its source release
uses: [system]
kind: part
version: optional
paths: {PATH: ["{prefix}/bin"]}
