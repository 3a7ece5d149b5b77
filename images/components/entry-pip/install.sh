# shellcheck shell=bash
# This runs under images/runtime/packages/install.sh, whose variables these are.
# shellcheck disable=SC2034
pip_python=$PREFIX/bin/python
pip_command=("$pip_python" -m pip)
pip_sources=(-r .imgctl-sources.txt)

# A source package is built with the compilers and paths that the finished image has.
for ahead in ${!AHEAD_@}; do
    name=${ahead#AHEAD_}
    export "$name=${!ahead}${!name:+:${!name}}"
done
# For ${NAME} in a requirements file.
for secret in /run/secrets/*; do
    [[ ${secret##*/} =~ ^[A-Z_][A-Z0-9_]*$ ]] || continue
    export "${secret##*/}=$(tr -d '\r\n' <"$secret")"
    pip_secrets+=("${secret##*/}")
done
mapfile -t pip_logins <"$GIVEN/logins.txt"

cp -R "$GIVEN/workspace" "$SCRATCH/"
cd "$SCRATCH/workspace" || exit

if is_solving && grep -rqsE '^[^#]*\s(--config-settings|-C)\b' --include='*.txt' .; then
    echo "A requirement with --config-settings cannot be locked; install it under \`run\`." | conflict
fi

# pip may not replace what the entry asked of conda.
sed 's/.*:://; s/[^A-Za-z0-9_.-].*//; s/^pytorch$/torch/; s/[-_.]/[-_.]/g; s/.*/^&==/' "$GIVEN/from-conda.txt" >"$SCRATCH/names"
: >"$SCRATCH/from-conda.txt"
if [ -s "$SCRATCH/names" ]; then
    real_pip list --format=freeze >"$SCRATCH/installed"
    grep -if "$SCRATCH/names" "$SCRATCH/installed" >"$SCRATCH/from-conda.txt" || true
fi

# With one hash, pip wants one for everything, so what has them is installed on its own.
[ ! -s .imgctl-hashed.txt ] || pip_get "${pip_sources[@]}" -c "$SCRATCH/from-conda.txt" -r .imgctl-hashed.txt
last_call=1
[ ! -s .imgctl-plain.txt ] || pip_get "${pip_sources[@]}" -c "$SCRATCH/from-conda.txt" -r .imgctl-plain.txt

cd / || exit
# pip notes the URL that a package came from.
pip_logins=()
for note in "$PREFIX"/lib/python*/site-packages/*.dist-info/direct_url.json; do
    [[ -f $note && -n ${pip_secrets[*]:-} ]] || continue
    pip_as_written <"$note" >"$SCRATCH/note"
    cmp -s <(cat "$note" && echo) "$SCRATCH/note" || cp "$SCRATCH/note" "$note"
done
owner=$(stat -c %u:%g "$PREFIX")
find "$PREFIX" ! -uid "${owner%:*}" -exec chown -h "$owner" {} +
