# shellcheck shell=sh
need_program mpicc
found=$(mpirun --version 2>&1 | sed -n 's/.*(Open[ A-Z]*) //p')
want_version "Open MPI" "$WANT" "$found" "$(command -v mpirun)"
cat >ranks.c <<'CODE'
#include <mpi.h>
int main(void) {
    int one = 1, sum = 0;
    MPI_Init(0, 0);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return sum != 2;
}
CODE
try "mpicc fails" "MPI programs do not build" "reinstall Open MPI" mpicc ranks.c -o ranks
# Any root is told to add this option, and the machine that checks may have one core.
set --
[ "$(id -u)" != 0 ] || set -- --allow-run-as-root
try "mpirun does not start" "mpirun fails" "install an ssh client, or reinstall Open MPI" mpirun "$@" -n 1 true
try "two ranks cannot talk" "mpirun fails" "reinstall Open MPI" mpirun "$@" --oversubscribe -n 2 ./ranks
pass "two ranks of Open MPI $found reduce a number"
