summary: Ninja, from conda-forge
kind: part
version: optional
paths: {PATH: ["{prefix}/bin"]}
