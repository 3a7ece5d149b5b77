# shellcheck shell=bash
specs=("python=${VERSION%t}" pip)
[[ $VERSION != *t ]] || specs+=(python-freethreading)
conda_install "$PREFIX" "${specs[@]}"
cp /opt/imgctl/micromamba "$PREFIX/bin/"
chown -hR 1014:1014 "$PREFIX"
