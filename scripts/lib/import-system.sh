#!/usr/bin/env bash
# import-system.sh ARCHIVE TAG [PLATFORM]: publishes a root file system as an image of one layer.
# It goes straight to the registry, since the engine would take minutes to compress it.
set -euo pipefail

# TAG appears only once the image is whole.
bare=${2%/*}/scaffold:bare-${2##*:}
crane append -f "$1" -t "$bare"
crane mutate "$bare" -t "$2" --set-platform "${3:-linux/amd64}" --cmd /bin/bash \
    --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
