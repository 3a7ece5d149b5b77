summary: The distribution's Open MPI
kind: step
order: 33
packages:
  default: [libopenmpi-dev, openmpi-bin]
