summary: KaTeX from conda-forge, with a Node.js of its own
kind: part
version: optional
paths: {PATH: ["{prefix}/bin"]}
