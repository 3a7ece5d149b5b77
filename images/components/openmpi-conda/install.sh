# shellcheck shell=bash
# A build called "external" is empty, and stands for an Open MPI that is installed otherwise.
conda_install "$PREFIX/conda" "openmpi ${VERSION:+$VERSION.}* h*"
expose "$PREFIX/conda/bin" mpicc mpic++ mpicxx mpiexec mpirun ompi_info
