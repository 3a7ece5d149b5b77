# shellcheck shell=bash
# This runs under images/runtime/packages/install.sh, whose variables these are.
# shellcheck disable=SC2034,SC2154
if declare -F dnf_install >/dev/null; then
    # The system's own Python is packaged without its minor version, which it only provides.
    dnf_install "python$PACKAGED" "python$PACKAGED-devel"
else
    apt_install "python$PACKAGED-venv" "python$PACKAGED-dev"
fi
"/usr/bin/python$PACKAGED" -m venv "$PREFIX"

# Locking needs 22.2. The hash stands here, since an older one cannot lock its own successor.
pip_python=$PREFIX/bin/python
pip_command=("$pip_python" -m pip)
if ! real_pip install --help | grep -e --report >/dev/null; then
    echo "pip==24.0 --hash=sha256:ba0d021a166865d2265246961bec0152ff124de910c5cc39f1156ce3fa7c69dc" >"$img_tmp/newer.txt"
    real_pip install -r "$img_tmp/newer.txt" || pip_explain
fi
