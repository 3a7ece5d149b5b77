# shellcheck shell=bash
# dnf, for packages/install.sh, where it takes the place of apt.sh. A pin's file is its name, and is
# looked for in each of the image's repositories.

real_dnf() {
    local -x HOME=$SCRATCH LC_ALL=C.UTF-8
    local trust=()
    [ ! -s "$AUTHORITIES" ] || trust=("--setopt=sslcacert=$AUTHORITIES")
    [ ! -s "${NETRC:-}" ] || ln -sf "$NETRC" "$HOME/.netrc"
    # shellcheck disable=SC2154 # step.sh has set it.
    command dnf "${dnf_options[@]}" ${trust[@]+"${trust[@]}"} --setopt='*.skip_if_unavailable=False' "$@"
}

dnf_found_conflict() { grep -qE 'No match for argument|Unable to find a match|filtered out|Problem( [0-9]+)?: ' "$1"; }

dnf_could_not_ask() {
    tail -n 10 "$1"
    if grep -qE 'GPG check FAILED|Transaction test error' "$1"; then return 1; else out_of_reach; fi
}

# dnf_hold CALL: writes the options that hide every other version of each held package. One that no
# repository lists any more is kept only if the mirror has it.
dnf_hold() {
    local name version hash file
    held_of "$1" >"$SCRATCH/held"
    : >"$SCRATCH/holds"
    [ -s "$SCRATCH/held" ] || return 0
    real_dnf -q repoquery --qf '%{name} %{evr}' >"$SCRATCH/listed" 2>"$SCRATCH/dnf.log" || dnf_could_not_ask "$SCRATCH/dnf.log" || return
    while read -r name version hash file; do
        if grep -qxF "$name $version" "$SCRATCH/listed"; then
            awk -v name="$name" -v held="$version" '$1 == name && $2 "" != held "" { print "--exclude=" $1 "-" $2 }' "$SCRATCH/listed"
        elif [ -e "$GIVEN/same-question" ] && take_given "$hash" "$SCRATCH/$file"; then
            printf '%s\n' "$SCRATCH/$file"
        fi
    done <"$SCRATCH/held" >"$SCRATCH/holds"
}

# dnf_solve CALL FOLDER ARGUMENT...: downloads the solution, and so checks its signatures.
dnf_solve() {
    local call=$1 folder=$2 log=$SCRATCH/dnf.log holds rpm
    while true; do
        dnf_hold "$call" || return
        mapfile -t holds <"$SCRATCH/holds"
        ! real_dnf install --downloadonly --destdir="$folder" ${holds[@]+"${holds[@]}"} "${@:3}" >"$log" 2>&1 || break
        dnf_found_conflict "$log" || dnf_could_not_ask "$log" || return
        loosen "$call" "$log" || sed -n '/^No match\|^All matches\|^Error/,$p' "$log" | conflict || return
    done
    for rpm in ${holds[@]+"${holds[@]}"}; do [[ $rpm != *.rpm ]] || cp "$rpm" "$folder"; done
    for rpm in "$folder"/*.rpm; do
        [ -f "$rpm" ] || continue
        rpm -qp --nosignature --qf "%{NAME}\t%{EVR}\t$(sha256sum <"$rpm" | cut -d' ' -f1)\t" "$rpm"
        echo "${rpm##*/}"
    done | record "$call"
}

# dnf_install_pins CALL FOLDER: with rpm, since dnf takes no file of a module without its repository.
dnf_install_pins() {
    local folder=$2 log=$SCRATCH/dnf.log hash file files=() had=() missing=()
    ! may_stop || is_keeping || return 0
    while read -r _ _ hash file; do
        files+=("$folder/$file")
        if [ -f "$folder/$file" ] || take_given "$hash" "$folder/$file"; then had+=("$folder/$file"); else missing+=("${file%.rpm}"); fi
    done < <(pins_of "$1")
    if [ ${#missing[@]} -gt 0 ]; then
        real_dnf install --downloadonly --destdir="$folder" --setopt='*.module_hotfixes=True' "${missing[@]}" ${had[@]+"${had[@]}"} >"$log" 2>&1 ||
            dnf_could_not_ask "$log" || return
    fi
    while read -r _ _ hash file; do
        has_hash "$hash" "$folder/$file" || wrong_hash "$file" || return
        keep "$hash" "$folder/$file"
    done < <(pins_of "$1")
    may_stop || [ ${#files[@]} = 0 ] || rpm -Uv --nosignature --excludedocs --oldpackage --replacepkgs "${files[@]}"
}

dnf_get() {
    local call
    call=$(next_call dnf)
    mkdir -p "$SCRATCH/$call"
    is_locked || dnf_solve "$call" "$SCRATCH/$call" "$@" || return
    dnf_install_pins "$call" "$SCRATCH/$call"
}

# A script's own call of dnf. `install @NAME` is another way to ask for a group or a module.
dnf() {
    local argument rest=() mark=
    if [[ " $* " != *" install "* ]]; then
        real_dnf "$@"
        return
    fi
    for argument; do
        case $argument in
        install) ;;
        group | module) mark=@ ;;
        -*) rest+=("$argument") ;;
        *) rest+=("$mark$argument") ;;
        esac
    done
    dnf_get "${rest[@]}"
}

yum() { dnf "$@"; }
