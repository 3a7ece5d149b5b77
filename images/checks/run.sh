# shellcheck shell=sh
# Runs one check inside the image: run.sh SCRIPT
# The probe starts this in an empty folder, and names the file for its results in $IMGCTL_REPORT.
export LC_ALL=C
CHECKS=${0%/*}
SMOKE=$CHECKS/../smoke
PROBE=$CHECKS/../imgprobe
export SMOKE PROBE
# shellcheck source=images/checks/lib/report.sh
. "$CHECKS/lib/report.sh"
# shellcheck source=images/checks/lib/image.sh
. "$CHECKS/lib/image.sh"
# shellcheck source=/dev/null
. "$1"
