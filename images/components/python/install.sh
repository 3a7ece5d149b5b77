# shellcheck shell=bash
specs=("python=${VERSION%t}" pip)
[[ $VERSION != *t ]] || specs+=(python-freethreading)
conda_install "$PREFIX" "${specs[@]}"
cp /opt/imgctl/micromamba "$PREFIX/bin/"
# With such records, a later install would break what is there without a word.
[ -n "$(conda_depends "$PREFIX"/conda-meta/python-[0-9]*.json)" ] ||
    echo "micromamba $(/opt/imgctl/micromamba --version) forgets what packages depend on; name 2.6 or newer under \`bases\`." | conflict
