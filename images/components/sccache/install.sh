# shellcheck shell=bash
conda_install "$PREFIX/conda" "sccache${VERSION:+=$VERSION}"
expose "$PREFIX/conda/bin" sccache
