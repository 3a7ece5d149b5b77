# shellcheck shell=bash
specs=("python=${VERSION%t}" pip)
[[ $VERSION != *t ]] || specs+=(python-freethreading)
# shellcheck disable=SC2034 # images/runtime/packages/pins.sh reads it.
last_call=1
conda_install "$PREFIX" "${specs[@]}"
if may_stop; then mkdir -p "$PREFIX" && exit; fi
cp /opt/imgctl/micromamba "$PREFIX/bin/"
# With such records, a later install would break what is there without a word.
[ -n "$(conda_depends "$PREFIX"/conda-meta/python-[0-9]*.json)" ] ||
    echo "micromamba $(/opt/imgctl/micromamba --version) forgets what packages depend on; name 2.6 or newer under \`bases\`." | conflict
