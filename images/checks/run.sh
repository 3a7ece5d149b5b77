# shellcheck shell=sh
# Runs one check inside the image: run.sh SCRIPT
# Only a POSIX shell and coreutils are assumed. Lines that start with @ are read by imgctl.
export LC_ALL=C
CHECKS=${0%/*}
SMOKE=$CHECKS/../smoke
export SMOKE
cd "$(mktemp -d)" || exit
# shellcheck source=images/checks/lib/report.sh
. "$CHECKS/lib/report.sh"
# shellcheck source=images/checks/lib/image.sh
. "$CHECKS/lib/image.sh"
# shellcheck source=/dev/null
. "$1"
