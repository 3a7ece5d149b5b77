# shellcheck shell=bash
conda_install "$PREFIX" "llvmdev${VERSION:+=$VERSION}"
