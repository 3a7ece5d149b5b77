summary: Open MPI of a given version, and on RPM systems, from conda-forge
kind: part
order: 33
internal: true
prefix: /opt/openmpi
# Its wrappers would look for conda's compilers, and mpi4py's wheel on the loader's path.
env: {MPI_HOME: "{prefix}/conda", OMPI_CC: cc, OMPI_CXX: c++, MPI4PY_LIBMPI: "{prefix}/conda/lib/libmpi.so"}
paths: {PATH: ["{prefix}/bin"]}
