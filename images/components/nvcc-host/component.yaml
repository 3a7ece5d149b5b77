summary: Tells nvcc which compiler to use, where that is not the gcc on PATH
kind: step
late: true
internal: true
