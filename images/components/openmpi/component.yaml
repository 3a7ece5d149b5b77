summary: The distribution's Open MPI
kind: step
order: 33
packages:
  default: [libopenmpi-dev, openmpi-bin]
version: optional
labels_first: '.*[0-9]'
instead: {version: openmpi-conda, rpm: openmpi-conda}
