#!/bin/bash
# Behaves as the entrypoint of NVIDIA's images does: it prints to standard output, then runs the command.
for part in "${0%/*}"/entrypoint.d/*.sh; do
    # shellcheck source=/dev/null
    . "$part"
done
echo
[ $# -gt 0 ] || exec /bin/bash
exec "$@"
