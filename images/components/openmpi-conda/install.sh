# shellcheck shell=bash
# A build called "external" is empty, and stands for an Open MPI that is installed otherwise.
conda_install "$PREFIX/conda" "openmpi ${VERSION:+$VERSION.}* h*"
# These plug-ins are tied to one major version of CUDA, which the image may not have. MPI still takes
# buffers on a GPU without them.
rm -f "$PREFIX"/conda/lib/{ucc/libucc_*_{cuda,nccl},ucx/libucx_perftest_cuda}.so*
# Before 5, it stops if it finds no way to other machines, even for a job on this one.
[[ $VERSION != [1-4]* ]] || echo 'plm_rsh_agent = ssh : rsh : false' >>"$PREFIX/conda/etc/openmpi-mca-params.conf"
expose "$PREFIX/conda/bin" mpicc mpic++ mpicxx mpiexec mpirun ompi_info
