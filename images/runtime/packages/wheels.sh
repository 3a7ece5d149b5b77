# shellcheck shell=bash disable=SC2154 # step.sh, packages/install.sh and entry-pip set the variables.
# The two quick ways through an entry's pip step. Both run in a container, and answer imgctl with
# reports on descriptor 3. Whatever they leave unanswered is then done by pip in a build, so neither
# explains a failure.

# wheels_report NAME FOLDER
wheels_report() { { echo "$1" && "$img_given/imgprobe" folder "$2"; } >&3; }

# Has each pin installed by itself. The lines for that are: its SHA-256, and pip's arguments.
wheels_install_apart() {
    local call name version hash file folder inner
    while read -r call name version hash file; do
        [[ $call != *-build ]] || continue
        folder=$img_tmp/urls/$name
        if [[ $file == *://* && $call != pip-project ]]; then
            printf '%s\t%s\t%s\t%s\n' "$name" "$version" "$hash" "$file" | pip_download "$folder" "$folder" >&2 || continue
            echo "${file%%#*}" >"$folder.url"
            inner=${file%%[?#]*}
            printf '%s\t--no-index\t%s\n' "$hash" "$name @ file://$folder/${inner##*/}${file#"${file%%#*}"}"
            continue
        fi
        mkdir -p "$folder"
        echo "$name==$version --hash=sha256:$hash" >"$folder.txt"
        if [ -f "$img_given/files/$hash" ]; then
            ln -s "$img_given/files/$hash" "$folder/$(pip_file_name "$file")"
            printf '%s\t--no-index\t-f\t%s\t-r\t%s\n' "$hash" "$folder" "$folder.txt"
        elif [ "$call" = pip-project ]; then
            echo "-f $file" >>"$folder.txt" # Only there is ${NAME} filled in.
            printf '%s\t--no-index\t-r\t%s\n' "$hash" "$folder.txt"
        else
            printf '%s\t-r\t.imgctl-sources.txt\t-r\t%s\n' "$hash" "$folder.txt"
        fi
    done <"$img_pins" >"$img_tmp/apart.tsv"
    pip_as wheels_apart.py "$img_tmp" "$PREFIX"
}

# Puts uv at $img_tmp/uv/uv. Its wheel comes from imgctl's cache, or else from the index that pip's options name.
#   wheels_get_uv OPTION...
wheels_get_uv() {
    local version hash wheel=$img_given/uv.whl
    read -r _ version hash < <(grep "^${img_told[ARCH]}"$'\t' "$img_given/wheels_uv.tsv") || return
    mkdir -p "$img_tmp/uv"
    if ! has_hash "$hash" "$wheel"; then
        echo "uv==$version --hash=sha256:$hash" >"$img_tmp/uv.txt"
        real_pip download --no-deps --ignore-requires-python --retries 1 -d "$img_tmp/uv" "$@" -r "$img_tmp/uv.txt" || return
        wheel=$img_tmp/uv/uv.whl
        mv "$img_tmp"/uv/*.whl "$wheel"
        if [ -e "$img_given/quick" ]; then wheels_report uv "$img_tmp/uv"; else cp "$wheel" /solved/; fi
    fi
    command "$pip_python" -Ic 'import shutil, sys, zipfile
shutil.copyfileobj(zipfile.ZipFile(sys.argv[1]).open("uv-%s.data/scripts/uv" % sys.argv[2]), sys.stdout.buffer, 1 << 20)' \
        "$wheel" "$version" >"$img_tmp/uv/uv" && chmod +x "$img_tmp/uv/uv"
}

# It is told of no setting of the image's.
wheels_uv() (
    local img_name
    for img_name in "${!pip_secrets[@]}"; do export "$img_name=${pip_secrets[$img_name]}"; done
    [ ! -s "$img_ca" ] || export SSL_CERT_FILE=$img_ca GIT_SSL_CAINFO=$img_ca
    [ ! -s "$img_netrc" ] || pip_lend_home
    UV_CACHE_DIR=$img_tmp/uv/cache UV_PYTHON_DOWNLOADS=never exec "$img_tmp/uv/uv" "$@"
)

# wheels_choose ARGUMENT...: those of `uv pip compile`, which also gets indexes.txt and held.txt. What it says goes to uv.log.
wheels_choose() (
    ! has_bans || set -- -c "$img_given/not-malicious.txt" -b "$img_given/not-malicious.txt" "$@"
    [ -z "${img_image[PIP_INDEX_URL]:-}" ] || grep -qE '^(-i|--index-url)' "$img_tmp/indexes.txt" || export UV_DEFAULT_INDEX=${img_image[PIP_INDEX_URL]}
    wheels_uv pip compile --python "$pip_python" --format pylock.toml -c "$img_tmp/held.txt" "$img_tmp/indexes.txt" "$@" >/dev/null 2>"$img_tmp/uv.log"
)

# Of several indexes pip takes the last, and uv reads no quotes.
wheels_list_indexes() {
    { grep -E '^(-i|--index-url)' .imgctl-sources.txt | tail -n 1; grep '^--extra' .imgctl-sources.txt; } | tr -d "'\"" >"$img_tmp/indexes.txt" || true
}

# Whether the entry asks only for names and versions, from indexes, of a pip with no settings.
wheels_are_plain() {
    local name option='(-[rc]|--requirement|--constraint)[ =]+[^ :]+' named='[A-Za-z0-9][A-Za-z0-9._-]* *([[(<>=!~;][^@/\\]*)?'
    [[ ! -s .imgctl-hashed.txt && ! -s $img_given/from-conda.txt ]] || return
    ! grep -qvE '^(-i|--(extra-)?index-url|--trusted-host)[ =]' .imgctl-sources.txt || return
    ! grep -rqavE --exclude=.imgctl-sources.txt "^ *($option|$named)\$" . || return
    ! grep -rqaE -e ' --' -e '\.(whl|zip|gz|bz2)\b' --exclude=.imgctl-sources.txt . || return
    [[ ! -e /etc/pip.conf && ! -e /etc/xdg/pip/pip.conf && ! -e $PREFIX/pip.conf ]] || return
    for name in "${!img_image[@]}"; do
        [[ $name != PIP_* || $name =~ ^PIP_(INDEX_URL|NO_CACHE_DIR|DISABLE_PIP_VERSION_CHECK|ROOT_USER_ACTION)$ ]] || return
    done
}

# pip keeps what is installed, which uv does not look at. So that may only be pip's own few packages,
# which uv is held to.
wheels_list_installed() {
    local each name
    for each in "$PREFIX"/lib/python3*/site-packages/*-info; do
        name=${each##*/} name=${name%.*-info}
        [[ $name =~ ^(pip|setuptools|wheel|packaging)-([^-]+) ]] || return
        echo "${BASH_REMATCH[1]}==${BASH_REMATCH[2]}"
    done
}

# wheels_rule_out_young PYLOCK: fails if all that uv has chosen is old enough.
wheels_rule_out_young() {
    has_cooldown || return
    pip_as wheels_young.py "$img_tmp" "$1" || die "The ages of the packages cannot be read."
    rule_out "$img_tmp/young.txt" <"$img_tmp/answer"
}

# A held version that its index has dropped may stay from the mirror, which is for pip's way to see to.
wheels_solve_quickly() {
    local log=$img_tmp/uv.log
    [ -z "$(aims_of pip)" ] && wheels_are_plain && wheels_list_installed >"$img_tmp/installed.txt" && wheels_get_uv "${pip_sources[@]}" || return 0
    wheels_list_indexes
    # With a file in that folder's place uv runs no source package, which might be too young. pip then solves.
    mkdir -p "$img_tmp/uv/cache" && touch "$img_tmp/uv/cache/builds-v0"
    while true; do
        pip_constrain pip
        rm -f "$img_tmp/pylock.toml"
        if wheels_choose -v --no-config --index-strategy unsafe-best-match -o "$img_tmp/pylock.toml" -c "$img_tmp/installed.txt" .imgctl-plain.txt; then
            if wheels_rule_out_young "$img_tmp/pylock.toml"; then continue; else break; fi
        fi
        sed -n '/No solution found/,$p' "$log" | tr -s '\n ' ' ' >"$img_tmp/complaint"
        [ -s "$img_tmp/complaint" ] || return 0
        ! grep -qE 'no versions? of|not found in|has no |only the following|only .* available|yanked' "$img_tmp/complaint" || return 0
        change_holds pip 1 released "$img_tmp/complaint" || return 0
    done
    pip_as wheels_choice.py "$img_tmp" || return 0
    record pip <"$img_tmp/chosen.tsv"
    wheels_report solved /solved
}
