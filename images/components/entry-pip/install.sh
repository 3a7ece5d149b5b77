# shellcheck shell=bash
# This runs under images/runtime/packages/install.sh, whose variables these are.
# shellcheck disable=SC2034,SC2154
pip_python=$PREFIX/bin/python
pip_command=("$pip_python" -m pip)
[ -z "${img_told[KEPT]+set}" ] || pip_command=(bash -p /opt/imgctl/activate.sh "$PREFIX" "$KEPT" "${pip_command[@]}")
pip_sources=(-r .imgctl-sources.txt)

# For ${NAME} in a requirements file.
for secret in /run/secrets/*; do
    [[ ! ${secret##*/} =~ ^[A-Z_][A-Z0-9_]*$ ]] || pip_secrets[${secret##*/}]=$(tr -d '\r\n' <"$secret")
done
# A source package is built with the variables of the finished image, and not with this script's. None
# of them may send the packages elsewhere, and what builds leave in their home is thrown away.
unset -v ARCH CODENAME KEPT LOCKED OS VERSION
export -n PREFIX
export HOME=$img_tmp/builds
mkdir "$HOME"
for name in "${!img_image[@]}"; do
    [[ $name =~ ^(HOME|NETRC|PWD|PIP_(USER|TARGET|PREFIX|ROOT|DRY_RUN|NO_DEPS|REQUIRE_VIRTUALENV))$ || -n ${pip_secrets[$name]+set} ]] ||
        pip_variables+=("$name=${img_image[$name]}")
done
# An environment from a lock file may have no pip. Python comes with a wheel of it.
for name in "$PREFIX"/lib/python3.*/ensurepip/_bundled/pip-*.whl; do
    [[ ! -f $name || -d ${name%/ensurepip/*}/site-packages/pip ]] || pip_variables+=("PYTHONPATH=$name")
done
mapfile -t pip_logins <"$img_given/logins.txt"

cp -R "$img_given/workspace" "$img_tmp/"
cd "$img_tmp/workspace" || exit

# shellcheck source=images/runtime/packages/wheels.sh
. "$img_given/wheels.sh"
if [ -e "$img_given/apart" ]; then wheels_install_apart; exit; fi
if [ -e "$img_given/quick" ]; then wheels_solve_quickly; exit; fi

# shellcheck source=images/runtime/packages/project_pip.sh
[ ! -f "$img_given/project_pip.sh" ] || . "$img_given/project_pip.sh"
if [ -e "$img_given/prepare" ]; then project_prepare; exit; fi
if is_solving && grep -sE '^[^#]*\s(--config-settings|-C)\b' "$img_given/lines.txt" >/dev/null; then
    echo "A requirement with --config-settings cannot be locked; install it under \`run\`." | conflict
fi

# pip may not replace what the entry asked of conda. With a lock file that is all of it, written as *.
sed 's/^\*$/==/; t; s/.*:://; s/[^A-Za-z0-9_.-].*//; s/^pytorch$/torch/; s/[-_.]/[-_.]/g; s/.*/^&==/' "$img_given/from-conda.txt" >"$img_tmp/names"
: >"$img_tmp/from-conda.txt"
if [ -s "$img_tmp/names" ]; then
    real_pip list --format=freeze >"$img_tmp/installed"
    grep -if "$img_tmp/names" "$img_tmp/installed" >"$img_tmp/from-conda.txt" || true
fi

if [ -f "$img_given/project_pip.sh" ]; then
    project_get
else
    # With one hash, pip wants one for everything, so what has them is installed on its own.
    [ ! -s .imgctl-hashed.txt ] || pip_get "${pip_sources[@]}" -c "$img_tmp/from-conda.txt" -r .imgctl-hashed.txt
    last_call=1
    [ ! -s .imgctl-plain.txt ] || pip_get "${pip_sources[@]}" -c "$img_tmp/from-conda.txt" -r .imgctl-plain.txt
fi

cd / || exit
give_prefix "$(stat -c %u:%g "$PREFIX")"
