# shellcheck shell=bash
# pip, for install.sh. A pin's file is its name in an index, a URL that the user gave, or a path of
# theirs. What a source package needs for its build is pinned under the call's name with -build.

# These are set by the caller: how to run pip and its Python, and the options that say where to
# look and where to install.
pip_command=() pip_python='' pip_sources=() pip_places=()
# The variables that hold secrets, and the starts of URLs that have logins.
pip_secrets=() pip_logins=()

real_pip() {
    local -x PIP_NO_INPUT=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PIP_PROGRESS_BAR=off
    local -x PIP_CACHE_DIR=$SCRATCH/pip-cache HOME=$SCRATCH
    [ ! -s "$AUTHORITIES" ] || local -x PIP_CERT=$AUTHORITIES GIT_SSL_CAINFO=$AUTHORITIES
    [ ! -s "${NETRC:-}" ] || ln -sf "$NETRC" "$HOME/.netrc"
    : >"$SCRATCH/pip-all.log"
    command "${pip_command[@]}" "$@" --log "$SCRATCH/pip-all.log" 2>&1 | tee "$SCRATCH/pip.log"
}

# pip says that it found no version also where it could not ask. Only its whole log tells.
pip_could_not_ask() {
    grep -v 'Error: Not Found\|404 Client Error' "$SCRATCH/pip-all.log" | grep -E 'Could not fetch URL|HTTP error [0-9]' | tail -n 1 | grep .
}

pip_found_conflict() {
    grep -qE 'ResolutionImpossible|No matching distribution|Invalid requirement|requires a different Python|in --require-hashes mode' "$SCRATCH/pip.log"
}

pip_explain() {
    if grep -q 'DO NOT MATCH THE HASHES' "$SCRATCH/pip.log"; then
        echo "A file does not have the SHA-256 that was asked for, so it is not installed."
    elif pip_could_not_ask || { is_locked && pip_found_conflict; }; then
        out_of_reach
    elif pip_found_conflict; then
        sed -n '/^ERROR/,$p' "$SCRATCH/pip.log" | sed '/^To fix this/,$d; s/-r \.imgctl-[a-z]*\.txt (line [0-9]*)/a line of the entry/g' | conflict
    fi
    return 1
}

# pip reports a URL with its ${NAME}s filled in, and without its login. This puts both back as they were written.
pip_as_written() {
    local text secret login
    text=$(cat)
    for secret in ${pip_secrets[@]+"${pip_secrets[@]}"}; do
        [ -z "${!secret}" ] || text=${text//"${!secret}"/"\${$secret}"}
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
    command "$pip_python" "$GIVEN/pip_report.py" "$SCRATCH/report.json" >"$SCRATCH/reported" || return
    while read -r name version hash file; do
        if [ "$hash" = unknown ]; then
            real_pip download --no-deps -d "$SCRATCH/hashed" ${pip_sources[@]+"${pip_sources[@]}"} "$name==$version" >&2 || return
            hash=$(sha256sum <"$SCRATCH/hashed/$file" | cut -d' ' -f1)
        fi
        [[ $file != *://* ]] || file=$(pip_as_written <<<"$file")
        printf '%s\t%s\t%s\t%s\n' "$name" "$version" "$hash" "$file"
    done <"$SCRATCH/reported"
}

# pip_solve CALL ARGUMENT...
pip_solve() {
    local call=$1 earlier=$SCRATCH/earlier-$1 hash file tool
    local dry=(install --dry-run --report "$SCRATCH/report.json")
    mkdir -p "$earlier"
    while [ -e "$GIVEN/same-question" ] && read -r _ _ hash file; do
        take_given "$hash" "$earlier/$(pip_file_name "$file")" || true
    done < <(held_of "$call")
    while true; do
        held_of "$call" | awk '{ print $1 "==" $2 }' >"$SCRATCH/held.txt"
        ! real_pip "${dry[@]}" -c "$SCRATCH/held.txt" -f "$earlier" "${@:2}" || break
        ! grep -q 'no such option: --dry-run' "$SCRATCH/pip.log" || die "Locking needs pip 22.2 or newer."
        sed -n '/^ERROR/,$p' "$SCRATCH/pip.log" >"$SCRATCH/complaint"
        if pip_could_not_ask >/dev/null || ! pip_found_conflict || ! loosen "$call" "$SCRATCH/complaint"; then pip_explain || return; fi
    done
    # All that a dry run installs is what source packages are built with.
    sed -n 's/.*Successfully installed //p' "$SCRATCH/pip-all.log" | tr ' ' '\n' | sed -n 's/\(.*\)-/\1==/p' | sort -u >"$SCRATCH/tools"
    pip_list_report >"$SCRATCH/listed" || return
    record "$call" <"$SCRATCH/listed"
    while read -r tool; do
        real_pip "${dry[@]}" --no-deps --ignore-installed ${pip_sources[@]+"${pip_sources[@]}"} "$tool" || pip_explain || return
        pip_list_report | record "$call-build"
    done <"$SCRATCH/tools"
}

# pip_download FOLDER: the pins on standard input.
pip_download() {
    local name version hash file pins
    pins=$(grep -v $'\t-\t') || return 0
    while read -r name version hash file; do
        ! take_given "$hash" "$1/$(pip_file_name "$file")" || continue
        if [[ $file == *://* ]]; then echo "$name @ $file --hash=sha256:$hash"; else echo "$name==$version --hash=sha256:$hash"; fi
    done <<<"$pins" >"$SCRATCH/wanted.txt"
    if [ -s "$SCRATCH/wanted.txt" ]; then
        real_pip download --no-deps -d "$1" -f "$1" ${pip_sources[@]+"${pip_sources[@]}"} -r "$SCRATCH/wanted.txt" || pip_explain || return
    fi
    while read -r name version hash file; do
        file=$(pip_file_name "$file")
        # A server may have given it another name.
        [ -e "$1/$file" ] || mv "$(sha256sum "$1"/* | sed -n "s/^$hash  //p")" "$1/$file" || true
        has_hash "$hash" "$1/$file" || wrong_hash "$file" || return
        keep "$hash" "$1/$file"
    done <<<"$pins"
}

# pip_install_pins CALL
pip_install_pins() {
    local folder=$SCRATCH/$1 pin name version hash file wanted=()
    ! may_stop || is_keeping || return 0
    mkdir -p "$folder"
    # One at a time, since two source packages may be built with two versions of one tool.
    while read -r pin; do pip_download "$folder" <<<"$pin" || return; done < <(pins_of "$1-build")
    pins_of "$1" | pip_download "$folder" || return
    while read -r name version hash file; do
        case $hash:$file in
        -:./*) wanted+=("$(printf '%b' "${file//%/\\x}")") ;;
        -:*) echo "$name @ $file" >"$folder/$name.txt" && wanted+=(-r "$folder/$name.txt") ;; # Only there is ${NAME} filled in.
        *://*) wanted+=("$folder/$(pip_file_name "$file")") ;;
        *) wanted+=("$name==$version") ;;
        esac
    done < <(pins_of "$1")
    may_stop || [ ${#wanted[@]} = 0 ] ||
        real_pip install --no-deps --no-index -f "$folder" ${pip_places[@]+"${pip_places[@]}"} "${wanted[@]}"
}

# pip_get ARGUMENT...: those of `pip install`.
pip_get() {
    local call
    call=$(next_call pip)
    if ! is_locked && ! is_solving; then
        real_pip install "$@" || pip_explain
        return
    fi
    is_locked || pip_solve "$call" "$@" || return
    pip_install_pins "$call"
}

# pip_sort_options ARGUMENT...: keeps those of a script's that still matter once the files are chosen.
pip_sort_options() {
    local argument before=''
    pip_sources=() pip_places=()
    for argument; do
        case $before in
        -i | --index-url | --extra-index-url | -f | --find-links | --trusted-host) pip_sources+=("$before" "$argument") ;;
        -t | --target | --prefix | --root | -C | --config-settings) pip_places+=("$before" "$argument") ;;
        -r | --requirement)
            sed -nE '/^\s*-/ { /(^|\s)(-[if]|--(extra-)?index-url|--find-links|--trusted-host)\b/p }' "$argument" >>"$SCRATCH/sources.txt"
            pip_sources+=(-r "$SCRATCH/sources.txt")
            ;;
        esac
        case $argument in
        -e | --editable*) die "An editable install cannot be locked; leave out the -e, or move it to the entry's \`run\`." ;;
        --index-url=* | --extra-index-url=* | --find-links=* | --trusted-host=*) pip_sources+=("$argument") ;;
        --target=* | --prefix=* | --root=* | --config-settings=* | -C?* | --user | --break-system-packages) pip_places+=("$argument") ;;
        --no-build-isolation | --no-compile | --force-reinstall | -I | --ignore-installed | -U | --upgrade) pip_places+=("$argument") ;;
        esac
        before=$argument
    done
}

# through_pip PROGRAM ARGUMENT...: a component's own call of pip, or of Python.
through_pip() {
    local call='^(pip[0-9.]*|python[0-9.]* -m pip)( -[^ ]+)* install '
    if [[ ! "${1##*/} ${*:2} " =~ $call ]] || ! { is_locked || is_solving; }; then
        command "$@"
        return
    fi
    case ${1##*/} in
    pip*) pip_command=("$1") pip_python=$(sed -n '1s/^#! *//p' "$(type -P "$1")") ;;
    *) pip_command=("$1" -m pip) pip_python=$1 ;;
    esac
    while [ "$1" != install ]; do shift; done
    pip_sort_options "${@:2}"
    pip_get "${@:2}"
}

if grep -qsE 'pip[0-9.]*"?( +-[^ ]+)* +install' "$HERE/install.sh"; then
    while read -r program; do
        for program in {,"$PREFIX/bin/",/opt/conda/bin/}"$program"; do
            eval "$program() { through_pip $program \"\$@\"; }"
        done
    done < <(grep -oE '\b(pip|python)(3(\.[0-9]+)?)?\b' "$HERE/install.sh" | sort -u)
fi
