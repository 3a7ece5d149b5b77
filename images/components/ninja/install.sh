# shellcheck shell=bash
conda_install "$PREFIX/conda" "ninja${VERSION:+=$VERSION}"
expose "$PREFIX/conda/bin" ninja
