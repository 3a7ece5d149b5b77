# shellcheck shell=bash
[ -e /dev/nvidiactl ] || printf '\nWARNING: no NVIDIA driver is in sight, so there is no GPU to use.\n'
