summary: MAGMA for this CUDA, from conda-forge, with the libraries that it was built against
kind: part
order: 36
version: optional
needs: [cuda]
uses: [cuda]
env: {MAGMA_HOME: "{prefix}"}
