# shellcheck shell=bash disable=SC2154 # step.sh and packages/install.sh set what starts with img_.
# pip, for install.sh. A pin's file is its name in an index, a URL that the user gave, or a path of
# theirs. What a source package needs for its build is pinned under the call's name with -build.

# These are set by the caller: how to run pip and its Python, the variables that it gets, and the
# options that say where to look and how to install.
pip_command=() pip_python='' pip_variables=() pip_sources=() pip_places=()
# The variables that hold secrets, with their values; and the starts of URLs that have logins.
declare -A pip_secrets=()
pip_logins=()

# pip and git read logins from the home folder, so they get one that is otherwise like the real one.
pip_lend_home() {
    local each
    export PYTHONUSERBASE=${PYTHONUSERBASE:-$HOME/.local}
    rm -rf "${img_tmp:?}/home"
    mkdir "$img_tmp/home"
    for each in "$HOME"/{*,.[!.]*}; do [ ! -e "$each" ] || ln -s "$each" "$img_tmp/home/"; done
    ln -sf "$img_netrc" "$img_tmp/home/.netrc"
    export HOME=$img_tmp/home
}

real_pip() (
    local ours=(PIP_NO_INPUT=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PIP_PROGRESS_BAR=off) img_name
    ours+=("PIP_CACHE_DIR=$img_tmp/pip-cache")
    [ ! -s "$img_ca" ] || ours+=("PIP_CERT=$img_ca" "GIT_SSL_CAINFO=$img_ca")
    [ ! -s "$img_netrc" ] || pip_lend_home
    : >"$img_tmp/pip-all.log"
    {
        for img_name in "${!pip_secrets[@]}"; do export "$img_name=${pip_secrets[$img_name]}"; done
        exec /usr/bin/env ${pip_variables[@]+"${pip_variables[@]}"} "${ours[@]}" "${pip_command[@]}" "$@" --log "$img_tmp/pip-all.log"
    } 2>&1 | tee "$img_tmp/pip.log"
)

# pip_forbids_only_that PAGE: whether a 403 for a project's page means that the index lacks it, as it
# does where the index is a bucket. It may also be a refusal of the login, or of the whole index.
pip_forbids_only_that() {
    local index=${1%/*/}/ host
    grep -E '(Fetched|links from) page ' "$img_tmp/pip-all.log" >"$img_tmp/pages" || true
    ! grep -qF " page $index" "$img_tmp/pages" || return 0
    host=${index#*://} host=${host%%/*}
    [[ $host != *@* ]] || return 1
    [ ! -s "$img_netrc" ] || ! grep -qwF -e "${host%%:*}" -e default "$img_netrc" || return 1
    # It has no login to refuse, so it is enough that an index answers at all.
    [ -s "$img_tmp/pages" ] || grep -qE 'Could not fetch URL .*(404 Client Error|Error: Not Found)' "$img_tmp/pip-all.log" ||
        SSL_CERT_FILE=$img_ca command "$pip_python" -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1], timeout=30)' "$index" 2>/dev/null
}

# pip says that it found no version also where it could not ask. Only its whole log tells.
pip_could_not_ask() {
    local line
    while read -r line; do
        [[ ! $line =~ Could\ not\ fetch\ URL\ ([^ ]+/):\ 403 ]] || ! pip_forbids_only_that "${BASH_REMATCH[1]}" || continue
        echo "$line"
        return 0
    done < <(grep -v 'Error: Not Found\|404 Client Error' "$img_tmp/pip-all.log" | grep -E 'Could not fetch URL|HTTP error [0-9]' | tac)
    return 1
}

pip_found_conflict() {
    grep -qE 'ResolutionImpossible|No matching distribution|Invalid requirement|requires a different Python|in --require-hashes mode' "$img_tmp/pip.log"
}

pip_explain() {
    if grep -q 'DO NOT MATCH THE HASHES' "$img_tmp/pip.log"; then
        echo "A file does not have the SHA-256 that was asked for, so it is not installed."
    elif pip_could_not_ask || { is_locked && pip_found_conflict; }; then
        out_of_reach
    elif pip_found_conflict; then
        local reason
        for reason in too-young malicious; do sed -n "s/.*Ruled out as $reason: //p" "$img_tmp/pip.log" | sort -u >"$img_tmp/$reason"; done
        sed -n '/^ERROR/,$p' "$img_tmp/pip.log" | sed '/^To fix this/,$d; s/-r \.imgctl-[a-z]*\.txt (line [0-9]*)/a line of the entry/g' | conflict
    fi
    return 1
}

# pip reports a URL with its ${NAME}s filled in, and without its login. This puts both back as they were written.
pip_as_written() {
    local text secret login
    text=$(cat)
    for secret in "${!pip_secrets[@]}"; do
        [ -z "${pip_secrets[$secret]}" ] || text=${text//"${pip_secrets[$secret]}"/"\${$secret}"}
    done
    for login in ${pip_logins[@]+"${pip_logins[@]}"}; do
        text=${text//"${login%%://*}://${login##*@}/"/"$login/"}
    done
    [ -z "$text" ] || echo "$text"
}

# The name that pip gives the download of a pin's file.
pip_file_name() {
    local name=${1%%[?#]*}
    name=${name##*/}
    printf '%b' "${name//%/\\x}"
}

# Prints the pins in pip's report. A file that its index gave no SHA-256 for is downloaded to learn it.
pip_list_report() {
    local name version hash file
    command "$pip_python" "$img_given/pip_report.py" "$img_tmp/report.json" >"$img_tmp/reported" || return
    while read -r name version hash file; do
        if [ "$hash" = unknown ]; then
            real_pip download --no-deps -d "$img_tmp/hashed" ${pip_sources[@]+"${pip_sources[@]}"} "$name==$version" >&2 || return
            hash=$(sha256sum <"$img_tmp/hashed/$file" | cut -d' ' -f1)
        fi
        [[ $file != *://* ]] || file=$(pip_as_written <<<"$file")
        printf '%s\t%s\t%s\t%s\n' "$name" "$version" "$hash" "$file"
    done <"$img_tmp/reported"
}

# pip_offer_earlier CALL FOLDER: puts the mirror's files there. One from a URL takes that URL's place in
# the copy of the entry's requirements, and its pin goes into FOLDER/from-urls.
pip_offer_earlier() {
    local name version hash file url copy
    mkdir -p "$2"
    : >"$2/from-urls"
    while read -r name version hash file; do
        if [[ $file != *://* ]]; then
            ln -sf "$img_given/files/$hash" "$2/$(pip_file_name "$file")"
        elif [ "$img_component" = entry-pip ]; then
            copy=.imgctl-earlier/$name/$(pip_file_name "$file")
            mkdir -p "${copy%/*}"
            take_given "$hash" "$copy"
            url=$(sed 's/#.*//; s/[][\\.*^$|]/\\&/g' <<<"$file")
            grep -rlZF -e "${file%%#*}" . | xargs -0r sed -i "s|$url\\([[:space:];#]\\)|file://$PWD/$copy\\1|; s|$url\$|file://$PWD/$copy|" || true
            printf '%s\t%s\t%s\t%s\n' "$name" "$version" "$hash" "$file" >>"$2/from-urls"
        fi
    done < <(mirrored_of "$1" && mirrored_of "$1-build")
}

# pip_as SCRIPT ARGUMENT...: runs one of ours in pip's place, with all that pip would have.
pip_as() {
    local word before=() launcher=()
    for word in "${pip_command[@]}"; do
        [ "$word" != "$pip_python" ] || launcher=(${before[@]+"${before[@]}"})
        before+=("$word")
    done
    local pip_command=(${launcher[@]+"${launcher[@]}"} "$pip_python" -B "$img_given/$1")
    real_pip "${@:2}"
}

# pip_sifted ARGUMENT...: a pip that takes nothing too young or malicious.
pip_sifted() {
    local word flags=()
    for word in "${pip_command[@]}"; do
        if [[ $word == -* ]]; then flags+=("$word"); else flags=(); fi
    done
    if has_cooldown || has_bans; then pip_as pip_sifted.py ${flags[@]+"${flags[@]}"} "$@"; else real_pip "$@"; fi
}

# pip_settle_aims CALL: one for which the index has no version is left to the solver, which says so.
pip_settle_aims() {
    local name version
    aims_of "$1" | awk '$2 == "least" || $2 == "next"' >"$img_tmp/question"
    [ -s "$img_tmp/question" ] || return 0
    pip_as pip_versions.py "$img_tmp" ${pip_sources[@]+"${pip_sources[@]}"} || out_of_reach || return
    while read -r name version; do settle_aim "$1" "$name" "$version"; done <"$img_tmp/answer"
}

# pip_constrain CALL...: writes held.txt, with all that a solution of those calls must keep to.
pip_constrain() {
    local call
    for call; do
        held_of "$call" | awk '$4 !~ /^(git\+|\.\/)/ { print $1 "==" $2 }'
        aims_of "$call" | sed 's/\tleast\t/>=/; s/\tnext\t/>/; s/\t//g'
    done >"$img_tmp/held.txt"
    [ ! -s "$img_tmp/young.txt" ] || cat "$img_tmp/young.txt" >>"$img_tmp/held.txt"
}

# pip_choose CALL ARGUMENT...: those of a dry run. Leaves its pins in $img_tmp/listed, and in $img_tmp/tools
# all that it has installed, which is what source packages are built with.
pip_choose() {
    while true; do
        pip_constrain "$1"
        ! pip_sifted install --dry-run --report "$img_tmp/report.json" -c "$img_tmp/held.txt" "${@:2}" || break
        ! grep -q 'no such option: --dry-run' "$img_tmp/pip.log" || die "Locking needs pip 22.2 or newer."
        sed -n '/^ERROR/,$p' "$img_tmp/pip.log" >"$img_tmp/complaint"
        if pip_could_not_ask >/dev/null || ! pip_found_conflict || ! loosen "$1" "$img_tmp/complaint"; then pip_explain || return; fi
    done
    sed -n 's/.*Successfully installed //p' "$img_tmp/pip-all.log" | tr ' ' '\n' | sed -n 's/\(.*\)-/\1==/p' | sort -u >"$img_tmp/tools"
    pip_list_report >"$img_tmp/listed"
}

# pip_solve CALL ARGUMENT...
pip_solve() {
    local call=$1 earlier=$img_tmp/earlier-$1 tool tools
    pip_offer_earlier "$call" "$earlier"
    pip_settle_aims "$call" && pip_choose "$call" -f "$earlier" "${@:2}" || return
    awk -F'\t' 'FILENAME != "-" { pins[$1] = $0; next } { print $4 ~ /^\.\/\.imgctl-earlier\// ? pins[$1] : $0 }' \
        "$earlier/from-urls" - <"$img_tmp/listed" | record "$call"
    mapfile -t tools <"$img_tmp/tools"
    for tool in ${tools[@]+"${tools[@]}"}; do
        pip_choose none -f "$earlier" --no-deps --ignore-installed ${pip_sources[@]+"${pip_sources[@]}"} "$tool" || return
        record "$call-build" <"$img_tmp/listed"
    done
}

# pip_download FOLDER TOOLS: the pins on standard input, whose files have different names. A source
# package is built with what is in the folder TOOLS.
pip_download() {
    local name version hash file pins
    pins=$(grep -v $'\t-\t') || return 0
    mkdir -p "$1"
    while read -r name version hash file; do
        ! take_given "$hash" "$1/$(pip_file_name "$file")" || continue
        if [[ $file == *://* ]]; then echo "$name @ $file --hash=sha256:$hash"; else echo "$name==$version --hash=sha256:$hash"; fi
    done <<<"$pins" >"$img_tmp/wanted.txt"
    if [ -s "$img_tmp/wanted.txt" ]; then
        real_pip download --no-deps -d "$1" -f "$2" ${pip_sources[@]+"${pip_sources[@]}"} -r "$img_tmp/wanted.txt" || pip_explain || return
    fi
    while read -r name version hash file; do
        file=$(pip_file_name "$file")
        # A server may have given it another name.
        [ -e "$1/$file" ] || mv "$(sha256sum "$1"/* | sed -n "s/^$hash  //p")" "$1/$file" || true
        has_hash "$hash" "$1/$file" || wrong_hash "$file" || return
        keep "$hash" "$1/$file"
    done <<<"$pins"
}

# pip_install_pins CALL: a file from a URL gets a folder of its own, since many are called main.zip.
# Those of the call pip-project are an index's, and are installed as such.
pip_install_pins() {
    local folder=$img_tmp/$1 pin name version hash file inner wanted=()
    ! may_stop || is_keeping || return 0
    mkdir -p "$folder"
    # One at a time, since two source packages may be built with two versions of one tool.
    while read -r pin; do pip_download "$folder" "$folder" <<<"$pin" || return; done < <(pins_of "$1-build")
    pins_of "$1" | awk -v call="$1" 'call == "pip-project" || !/:\/\//' | pip_download "$folder" "$folder" || return
    while read -r pin; do
        read -r name version hash file <<<"$pin"
        [ "$1" != pip-project ] || file=
        case $hash:$file in
        -:./*) wanted+=("$(printf '%b' "${file//%/\\x}")") ;;
        -:*) echo "$name @ $file" >"$folder/$name.txt" && wanted+=(-r "$folder/$name.txt") ;; # Only there is ${NAME} filled in.
        *://*)
            pip_download "$img_tmp/urls/$name" "$folder" <<<"$pin" || return
            echo "${file%%#*}" >"$img_tmp/urls/$name.url"
            inner=${file%%[?#]*}
            wanted+=("$name @ file://$img_tmp/urls/$name/${inner##*/}${file#"${file%%#*}"}")
            ;;
        *) wanted+=("$name==$version") ;;
        esac
    done < <(pins_of "$1")
    may_stop || [ ${#wanted[@]} = 0 ] ||
        real_pip install --no-deps --no-index -f "$folder" ${pip_places[@]+"${pip_places[@]}"} "${wanted[@]}"
}

# Takes logins, secrets and our own folders out of pip's notes of where packages came from. Looks
# wherever Python does, and under each folder that the options name.
pip_mend_notes() (
    local folder name notes=()
    shopt -s nullglob globstar
    while read -r folder; do
        notes+=("$folder"/*.dist-info/direct_url.json)
    done < <(command "$pip_python" -c 'import site, sys; print("\n".join(sys.path + [site.USER_SITE or ""]))')
    for folder in ${pip_places[@]+"${pip_places[@]}"}; do
        [[ ! $folder =~ ^--(target|prefix|root)=(.*) ]] || notes+=("${BASH_REMATCH[2]}"/**/*.dist-info/direct_url.json)
    done
    [ ${#notes[@]} = 0 ] || for name in "${!pip_secrets[@]}"; do printf '%s=%s\0' "$name" "${pip_secrets[$name]}"; done |
        command "$pip_python" -EsB "$img_given/pip_notes.py" "$img_tmp" "${notes[@]}"
)

# pip_get ARGUMENT...: those of `pip install`.
pip_get() {
    local call
    call=$(next_call pip)
    if is_pinning; then
        is_locked || pip_solve "$call" "$@" || return
        pip_install_pins "$call" || return
    else
        real_pip install "$@" || pip_explain || return
    fi
    pip_mend_notes
}

# pip_sort_option --OPTION[=VALUE]: the lock stands in for those that say what to install. Of the rest,
# some say where to look, and all others still count when the locked files are installed.
pip_sort_option() {
    case ${1%%=*} in
    --editable) die "An editable install cannot be locked; leave out the -e, or move it to the entry's \`run\`." ;;
    --requirement)
        sed -nE '/^\s*-/ { /(^|\s)(-[if]|--(extra-)?index-url|--find-links|--trusted-host)\b/p }' "${1#*=}" >>"$img_tmp/sources.txt"
        pip_sources+=(-r "$img_tmp/sources.txt")
        ;;
    --constraint | --group | --require-hashes | --report | --log) ;;
    --index-url | --extra-index-url | --find-links | --trusted-host | --no-index | --proxy | --cert | --client-cert) pip_sources+=("$1") ;;
    --platform | --python-version | --implementation | --abi | --*-binary | --no-build-isolation | --ignore-requires-python)
        pip_sources+=("$1") pip_places+=("$1")
        ;;
    *) pip_places+=("$1") ;;
    esac
}

# pip_sort_options ARGUMENT...: those of a script's `pip install`.
pip_sort_options() {
    local -A long=([r]=requirement [c]=constraint [e]=editable [t]=target [i]=index-url [f]=find-links [C]=config-settings)
    local valued='requirement|constraint|editable|target|(extra-)?index-url|find-links|config-settings|trusted-host|group|report|log'
    valued+='|platform|python-version|implementation|abi|root|prefix|src|upgrade-strategy|(global|install)-option|(no|only)-binary'
    valued+='|progress-bar|root-user-action|keyring-provider|proxy|(resume-)?retries|timeout|exists-action|(client-)?cert|cache-dir|use-(feature|deprecated)'
    pip_sources=() pip_places=()
    while [ $# -gt 0 ]; do
        if [[ $1 =~ ^-([qvUI]*)([rcetifC])(.*) ]]; then
            set -- ${BASH_REMATCH[1]:+"-${BASH_REMATCH[1]}"} "--${long[${BASH_REMATCH[2]}]}" ${BASH_REMATCH[3]:+"${BASH_REMATCH[3]}"} "${@:2}"
        fi
        [[ ! $1 =~ ^--($valued)$ ]] || set -- "$1=$2" "${@:3}"
        [[ $1 != -* ]] || pip_sort_option "$1"
        shift
    done
}

# through_pip PROGRAM ARGUMENT...: a component's own call of pip, or of Python.
through_pip() {
    local call='^(pip[0-9.]*|python[0-9.]* -m pip)( -[^ ]+)* install '
    if [[ ! "${1##*/} ${*:2} " =~ $call ]] || ! is_pinning; then
        command "$@"
        return
    fi
    case ${1##*/} in
    pip*) pip_command=("$1") pip_python=$(sed -n '1s/^#! *//p' "$(type -P "$1")") && shift ;;
    *) pip_command=("$1" -m pip) pip_python=$1 && shift 3 ;;
    esac
    while [ "$1" != install ]; do pip_command+=("$1") && shift; done
    pip_sort_options "${@:2}"
    pip_get "${@:2}"
}

# For a script that calls `pip install`, imgctl writes a function for each program that it names.
# shellcheck source=/dev/null
if is_pinning && [ -f "$img_given/pip_programs.sh" ]; then . "$img_given/pip_programs.sh"; fi
