summary: Tells nvcc which compiler to use, where that is not the gcc on PATH or is one that it would refuse
kind: step
late: true
internal: true
