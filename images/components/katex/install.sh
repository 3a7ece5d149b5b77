# shellcheck shell=bash
conda_install "$PREFIX/conda" "katex${VERSION:+=$VERSION}"
expose "$PREFIX/conda/bin" node katex
